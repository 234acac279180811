// Draws a texture into a rectangle of the target. For a 2x supersampled texture, the bilinear
// filter averages four texels.
// vertex
void main()
{
  vec2 target_uv = mix(rectangle.xy, rectangle.zw, corner);
  source_uvw = (homography * vec4(target_uv, 1.0, 0.0)).xyz;
  gl_Position = vec4(target_uv * 2.0 - 1.0, 0.0, 1.0);
}
// fragment
void main()
{
  output_colour = texture(source_texture, source_uvw.xy / source_uvw.z);
#ifdef HAS_TINT
  output_colour *= tint;
#endif
}
