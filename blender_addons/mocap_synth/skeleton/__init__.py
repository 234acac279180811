"""Skeleton topology and humanoid limb identification."""
