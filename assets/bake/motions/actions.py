"""The eight starter actions, each a function that fills in an `Animation` for one take."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicHermiteSpline, PchipInterpolator
from scipy.ndimage import gaussian_filter1d, minimum_filter1d

from .rig import SIDES, Animation, Arm, Foot, Orientation

GRAVITY = 9.81


@dataclass(frozen=True)
class Take:
    duration_seconds: float
    tempo: float  # Scales the rate of the action.
    amplitude: float  # Scales its amplitude.
    side: int  # The limb that leads.
    style: float  # From 0 to 1. Each action's docstring defines it.


def interpolate_keyframes(times: np.ndarray, keyframes: dict[float, float]) -> np.ndarray:
    """Evaluate a monotone cubic through {time: value} at the (T,) `times`."""
    key_times, key_values = list(keyframes), list(keyframes.values())
    curve = PchipInterpolator(
        [key_times[0] - 1, *key_times, key_times[-1] + 1],
        [key_values[0], *key_values, key_values[-1]],
    )
    return curve(np.clip(times, key_times[0], key_times[-1]))


def interpolate_hermite(times: np.ndarray, *states: tuple[float, float, float]) -> np.ndarray:
    """Evaluate a cubic Hermite spline through (time, value, velocity) at the (T,) `times`."""
    curve = CubicHermiteSpline(*np.transpose(states))
    return curve(np.clip(times, states[0][0], states[-1][0]))


def compute_cosine(cycles: np.ndarray) -> np.ndarray:
    """Return the cosine of an angle in `cycles`, with period 1."""
    return np.cos(2 * np.pi * cycles)


def animate_walk(animation: Animation, take: Take) -> None:
    """Animate a walk. `take.style` goes from straight arms to bent ones."""
    cycles = 0.92 * take.tempo * animation.times
    stride_metres = 1.28 * take.amplitude
    animation.forward = stride_metres * cycles
    for side, phase_offset in ((take.side, 0), (-take.side, 0.5)):
        step_count, phase = np.divmod(cycles + phase_offset, 1)
        stride_progress = (
            step_count
            - phase_offset
            + interpolate_hermite(phase, (0.6, 0, 0), (0.8, 0.55, 4), (1, 1, 0))
        )
        animation.feet[side] = Foot(
            lateral=0.075,
            lift=interpolate_keyframes(phase, {0.6: 0, 0.69: 0.04, 0.84: 0.025, 0.93: 0.02, 1: 0}),
            forward=stride_metres * (stride_progress + 0.21) + 0.15,
            pitch=interpolate_keyframes(
                phase,
                {
                    0: -18,
                    0.11: 0,
                    0.3: 0,
                    0.5: 21 * take.amplitude**2,
                    0.65: 64,
                    0.85: 4,
                    0.97: -20,
                    1: -18,
                },
            ),
        )
        animation.arms[side] = Arm(
            forward=-4 - (15 + 8 * take.style) * take.amplitude * compute_cosine(phase - 0.02),
            elbow=24 + 24 * take.style - 13 * compute_cosine(phase - 0.08),
        )
    stride_oscillation = take.side * compute_cosine(cycles)
    sway = take.side * compute_cosine(cycles - 0.28)
    animation.lateral = 0.02 * sway
    animation.pelvis = Orientation(
        3, -6 * take.amplitude * stride_oscillation, 3 * take.side * compute_cosine(cycles - 0.15)
    )
    animation.chest = Orientation(
        3 + 2 * take.style + compute_cosine(2 * cycles - 0.2), 4 * stride_oscillation, -1.2 * sway
    )
    animation.head = Orientation(2, stride_oscillation)
    animation.height = (
        1.05 - take.amplitude * 0.05 - 0.018 * take.amplitude**2 * compute_cosine(2 * cycles - 0.08)
    )


def animate_run(animation: Animation, take: Take) -> None:
    """Animate a run. `take.style` raises the heels and bends the elbows."""
    period_seconds, stride_metres, stance_fraction = 0.74 / take.tempo, 2.1 * take.amplitude, 0.32
    cycles = animation.times / period_seconds
    animation.forward = stride_metres * cycles
    launch_speed = GRAVITY * (0.5 - stance_fraction) * period_seconds / 2
    animation.height = interpolate_hermite(
        cycles % 0.5 * period_seconds,
        (0, 0.98, -launch_speed),
        (stance_fraction * period_seconds / 2, 0.932, 0),
        (stance_fraction * period_seconds, 0.98, launch_speed),
        (period_seconds / 2, 0.98, -launch_speed),
    )
    heel_height = 0.2 + 0.14 * take.style
    for side, phase_offset in ((take.side, 0), (-take.side, 0.5)):
        step_count, phase = np.divmod(cycles + phase_offset, 1)
        stride_progress = interpolate_hermite(
            phase, (stance_fraction, 0, 0), (0.66, 0.5, 2.1), (1, 1, 0.15)
        )
        animation.feet[side] = Foot(
            lateral=0.06,
            lift=interpolate_keyframes(
                phase,
                {
                    stance_fraction: 0,
                    0.42: 0.45 * heel_height,
                    0.58: heel_height,
                    0.78: 0.15,
                    0.92: 0.06,
                    1: 0,
                },
            ),
            forward=stride_metres * (step_count - phase_offset + stride_progress + 0.1) + 0.14,
            pitch=interpolate_keyframes(
                phase,
                {
                    0: -6,
                    0.05: 0,
                    0.14: 0,
                    stance_fraction: 57 * take.amplitude,
                    0.53: 102,
                    0.76: 35,
                    0.93: -9,
                    1: -6,
                },
            ),
            toe_out=5,
        )
        swing = -compute_cosine(phase + 0.1)
        animation.arms[side] = Arm(
            forward=-12 + 31 * take.amplitude * swing,
            abduction=14,
            twist=-20 - 8 * swing,
            elbow=84 + 14 * take.style - 15 * compute_cosine(phase + 0.06),
            wrist=15,
        )
    stride_oscillation = take.side * compute_cosine(cycles + 0.1)
    sway = take.side * compute_cosine(cycles - stance_fraction / 2)
    animation.lateral = 0.012 * sway
    animation.pelvis = Orientation(9, -6 * stride_oscillation, 3.5 * sway)
    animation.chest = Orientation(
        9 + 3 * take.style + 1.5 * compute_cosine(2 * cycles - 0.4), 11 * stride_oscillation, -sway
    )
    animation.head = Orientation(3, 2 * stride_oscillation)


def animate_jump(animation: Animation, take: Take) -> None:
    """Animate two jumps. `take.style` goes from vertical to forward with tucked knees."""
    flight_seconds, push_seconds = 0.42 * take.amplitude, 0.26 / take.tempo
    pause_seconds = 0.48 / take.tempo
    period_seconds = 2 * (pause_seconds + push_seconds) + flight_seconds
    takeoff_time = pause_seconds + push_seconds
    landing_time = takeoff_time + flight_seconds
    recovery_time = landing_time + 0.85 * push_seconds
    jump_count, action_time = np.divmod(
        np.minimum(animation.times, 2 * period_seconds), period_seconds
    )
    launch_speed, crouch_depth = GRAVITY * flight_seconds / 2, 0.22 * take.amplitude
    animation.height = interpolate_hermite(
        action_time,
        (0, 1, 0),
        (pause_seconds, 1 - crouch_depth, 0),
        (takeoff_time, 1.07, launch_speed),
        (landing_time, 1.07, -launch_speed),
        (recovery_time, 1 - 0.8 * crouch_depth, 0),
        (period_seconds, 1, 0),
    )
    forward_speed = 0.9 * take.style
    jump_distance = forward_speed * (flight_seconds + 0.22)
    animation.forward = jump_count * jump_distance + interpolate_hermite(
        action_time,
        (0, 0, 0),
        (pause_seconds, -0.08, 0),
        (takeoff_time, 0.04 + 0.1 * forward_speed, forward_speed),
        (landing_time, 0.04 + forward_speed * (0.1 + flight_seconds), forward_speed),
        (recovery_time, jump_distance - 0.06, 0),
        (period_seconds, jump_distance, 0),
    )
    flight_fraction = np.clip((action_time - takeoff_time) / flight_seconds, 0, 1)
    tuck_height = (0.02 + 0.14 * take.style) * np.sin(np.pi * flight_fraction) ** 2
    forward_lean = interpolate_keyframes(
        action_time,
        {
            0: 0,
            pause_seconds: 1,
            takeoff_time: 0.1 + 0.2 * take.style,
            landing_time: 0.15,
            recovery_time + 0.05: 0.7,
            period_seconds: 0,
        },
    )
    animation.pelvis = Orientation(28 * forward_lean)
    animation.chest = Orientation(40 * forward_lean)
    animation.head = Orientation(14 * forward_lean)
    for side in SIDES:
        animation.feet[side] = Foot(
            lift=launch_speed * flight_seconds * flight_fraction * (1 - flight_fraction)
            + tuck_height,
            forward=0.12
            + jump_distance
            * (jump_count + interpolate_keyframes(action_time, {takeoff_time: 0, landing_time: 1})),
            pitch=interpolate_keyframes(
                action_time,
                {
                    takeoff_time - 0.12: 0,
                    takeoff_time: 46,
                    landing_time: 42,
                    landing_time + 0.09: 0,
                },
            ),
        )
        peak_arm_angle = 150 - 70 * take.style + 5 * side * take.side
        animation.arms[side] = Arm(
            forward=interpolate_keyframes(
                action_time,
                {
                    0: 0,
                    pause_seconds - 0.05: -40,
                    takeoff_time + 0.12: peak_arm_angle,
                    recovery_time: 48,
                    period_seconds: 0,
                },
            ),
            abduction=interpolate_keyframes(
                action_time, {0: 8, takeoff_time: 14, landing_time: 22, period_seconds: 8}
            ),
            elbow=interpolate_keyframes(
                action_time,
                {
                    0: 16,
                    pause_seconds: 10,
                    takeoff_time - 0.05: 60,
                    takeoff_time + 0.2: 30,
                    recovery_time: 55,
                    period_seconds: 16,
                },
            ),
        )


def animate_jacks(animation: Animation, take: Take) -> None:
    """Animate jumping jacks. `take.style` goes from straight arms to bent ones."""
    hop_seconds, flight_seconds = 0.5 / take.tempo, 0.23 / take.tempo
    cycles = animation.times / (2 * hop_seconds)
    hop_count, action_time = np.divmod(animation.times, hop_seconds)
    takeoff_time = (hop_seconds - flight_seconds) / 2
    landing_time = (hop_seconds + flight_seconds) / 2
    launch_speed = GRAVITY * flight_seconds / 2
    animation.height = interpolate_hermite(
        action_time,
        (0, 0.925, 0),
        (takeoff_time, 1.02, launch_speed),
        (landing_time, 1.02, -launch_speed),
        (hop_seconds, 0.925, 0),
    )
    animation.forward = 0.02
    flight_fraction = np.clip((action_time - takeoff_time) / flight_seconds, 0, 1)
    leg_separation = np.abs(
        hop_count % 2 - interpolate_keyframes(action_time, {takeoff_time: 0, landing_time: 1})
    )
    animation.pelvis = Orientation(4 + 3 * compute_cosine(2 * cycles))
    animation.chest = Orientation(3 + 2 * compute_cosine(2 * cycles - 0.1))
    for side in SIDES:
        animation.feet[side] = Foot(
            lateral=0.09 + 0.27 * take.amplitude * leg_separation,
            lift=launch_speed * flight_seconds * flight_fraction * (1 - flight_fraction),
            pitch=19 - 15 * compute_cosine(2 * cycles),
            toe_out=6 + 14 * leg_separation,
        )
        arm_elevation = (1 - compute_cosine(cycles - 0.02 - 0.008 * side * take.side)) / 2
        animation.arms[side] = Arm(
            forward=8 - 16 * arm_elevation,
            abduction=12 + (152 - 16 * take.style) * arm_elevation,
            twist=-5 + 85 * arm_elevation**0.7,
            elbow=12 + (16 + 28 * take.style) * arm_elevation**2,
            palm=40 * arm_elevation,
        )


def animate_wave(animation: Animation, take: Take) -> None:
    """Animate a wave. `take.style` raises the arm from beside the head to above it."""
    action_time, end_time, side = animation.times, take.duration_seconds, take.side
    arm_elevation = interpolate_keyframes(
        action_time, {0.05: 0, 0.7: 1, end_time - 0.75: 1, end_time - 0.05: 0}
    )
    elbow_flexion = interpolate_keyframes(
        action_time, {0: 0, 0.45: 1, end_time - 0.5: 1, end_time: 0}
    )
    cycles = 1.8 * take.tempo * action_time
    sweep_amplitude = take.amplitude * interpolate_keyframes(
        action_time, {0.4: 0, 0.8: 1, end_time - 0.9: 1, end_time - 0.5: 0}
    )
    animation.arms[side] = Arm(
        forward=18 * arm_elevation * (1 - 1.5 * take.style),
        abduction=8
        + (64 + 62 * take.style) * arm_elevation
        + (5 + 13 * take.style) * sweep_amplitude * compute_cosine(cycles),
        twist=-12 + 92 * arm_elevation,
        elbow=16
        + (72 - 45 * take.style) * elbow_flexion
        + 24 * sweep_amplitude * compute_cosine(cycles - 0.08),
        palm=80 * arm_elevation,
        wrist=5 - 12 * arm_elevation,
    )
    animation.arms[-side] = Arm(
        abduction=8 + 3 * arm_elevation, forward=2 * compute_cosine(0.4 * action_time)
    )
    animation.lateral = -side * (
        0.035 * arm_elevation + 0.004 * sweep_amplitude * compute_cosine(cycles)
    )
    animation.pelvis = Orientation(0, 3 * side * arm_elevation, -2 * side * arm_elevation)
    animation.chest = Orientation(
        -2 * arm_elevation,
        5 * side * arm_elevation,
        side * (4 * arm_elevation + sweep_amplitude * compute_cosine(cycles)),
    )
    animation.head = Orientation(-4 * arm_elevation, 0, -3 * side * arm_elevation)


def animate_kick(animation: Animation, take: Take) -> None:
    """Animate two kicks with the rear foot. `take.style` goes from a swing to a snap kick."""
    side, snap_weight = take.side, take.style
    action_time = np.minimum(animation.times * take.tempo / 1.7, 2) % 1
    kick_angle = np.radians(72 * take.amplitude)
    kick_distance, kick_height = 0.36 + 0.82 * np.sin(kick_angle), 0.82 - 0.82 * np.cos(kick_angle)
    knee_height = 0.12 + 0.26 * snap_weight
    animation.feet[-side] = Foot(forward=0.2, toe_out=16)
    animation.feet[side] = Foot(
        forward=interpolate_keyframes(
            action_time,
            {
                0.2: -0.2,
                0.35: 0.2,
                0.47: kick_distance,
                0.52: kick_distance - 0.02,
                0.68: 0.35,
                0.84: -0.2,
            },
        ),
        lift=interpolate_keyframes(
            action_time,
            {
                0.2: 0,
                0.34: knee_height,
                0.47: kick_height,
                0.52: kick_height,
                0.68: knee_height,
                0.84: 0,
            },
        ),
        pitch=interpolate_keyframes(
            action_time, {0.08: 8, 0.3: 65, 0.47: -48, 0.52: -45, 0.69: 32, 0.84: 28, 0.97: 8}
        ),
    )
    weight_transfer = interpolate_keyframes(action_time, {0: 0, 0.27: 1, 0.72: 1, 1: 0})
    thrust = interpolate_keyframes(action_time, {0: 0, 0.2: -0.25, 0.48: 1, 0.85: -0.1, 1: 0})
    animation.lateral = -0.075 * side * weight_transfer
    animation.forward = -0.07 + 0.14 * weight_transfer
    animation.height = interpolate_keyframes(
        action_time, {0: 0.975, 0.22: 0.96, 0.47: 0.99, 0.85: 0.965, 1: 0.975}
    )
    animation.pelvis = Orientation(4 - 24 * thrust, side * (8 - 20 * thrust), 5 * side * thrust)
    animation.chest = Orientation(
        6 - 16 * thrust, side * (4 + 12 * thrust), 3 * side * weight_transfer
    )
    animation.head = Orientation(6)
    animation.arms[side] = Arm(
        8 - 48 * thrust, 12 + 14 * weight_transfer, elbow=30 + 45 * snap_weight - 10 * thrust
    )
    animation.arms[-side] = Arm(
        8 + 36 * thrust, 12 + 24 * weight_transfer, elbow=30 + 45 * snap_weight + 20 * thrust
    )


def animate_bend(animation: Animation, take: Take) -> None:
    """Animate picking up an object. `take.style` goes from a stoop to a squat."""
    action_time, side, squat_weight = animation.times / take.duration_seconds, take.side, take.style
    lowest_time = 0.4 / take.tempo

    def compute_descent(delay: float) -> np.ndarray:
        return interpolate_keyframes(
            action_time - delay,
            {0: 0, 0.07: -0.02, lowest_time: 0.97, lowest_time + 0.1: 1, 0.88: -0.03, 0.97: 0},
        )

    forward_lean = (110 - 28 * squat_weight) * take.amplitude * compute_descent(0)
    animation.height = 1.005 - (0.15 + 0.24 * squat_weight) * compute_descent(0.015)
    animation.forward = -(0.11 + 0.05 * squat_weight) * compute_descent(0)
    animation.pelvis = Orientation(0.58 * forward_lean)
    animation.chest = Orientation(forward_lean, -9 * side * compute_descent(0.01))
    animation.head = Orientation(
        0.75 * forward_lean + interpolate_keyframes(action_time, {0: 0, 0.12: 18, 0.5: 0})
    )
    animation.feet = {side: Foot(0.14, forward=0.09, toe_out=12), -side: Foot(0.14, forward=0.18)}
    carry_weight = interpolate_keyframes(action_time, {lowest_time + 0.15: 0, 0.9: 1})
    animation.arms[side] = Arm(
        forward_lean + 10 * compute_descent(-0.02),
        8 - 10 * compute_descent(0),
        elbow=14 + 55 * carry_weight,
    )
    animation.arms[-side] = Arm(
        0.5 * forward_lean, 8 + 14 * compute_descent(0), elbow=16 + 35 * compute_descent(0.02)
    )


def animate_punch(animation: Animation, take: Take) -> None:
    """Animate alternating punches. `take.style` goes from straight punches to hooks."""
    cycles = take.tempo * animation.times / 1.35
    hook_weight, lead_side = take.style, take.side
    torso_drive = {}
    for side, phase_offset in ((lead_side, 0), (-lead_side, 0.55)):
        phase = (cycles + phase_offset) % 1
        torso_drive[side] = interpolate_keyframes(phase, {0: 0, 0.1: -0.15, 0.24: 1, 0.5: 0})
        extension = interpolate_keyframes(
            phase, {0.02: 0, 0.12: -0.06, 0.25: 1, 0.28: 0.97, 0.5: 0}
        )
        animation.arms[side] = Arm(
            forward=30 + (60 + 8 * take.amplitude) * extension,
            abduction=6 + (14 + 30 * hook_weight) * extension,
            twist=-16 - (40 + 25 * hook_weight) * extension,
            elbow=122 - (112 - 42 * hook_weight) * extension,
            palm=-15 + 40 * extension,
            wrist=10,
        )
    twist = (
        take.amplitude * lead_side * (30 * torso_drive[-lead_side] - 16 * torso_drive[lead_side])
    )
    lunge_weight = 0.7 * torso_drive[lead_side] + torso_drive[-lead_side]
    animation.feet[lead_side] = Foot(0.13, forward=0.32, toe_out=-5)
    animation.feet[-lead_side] = Foot(
        0.19, 0, -0.14, 14 + 22 * torso_drive[-lead_side], 30 - 18 * torso_drive[-lead_side]
    )
    animation.lateral = 0.025 * lead_side * torso_drive[-lead_side]
    animation.forward = -0.01 + 0.07 * lunge_weight
    animation.height = 0.952 + 0.008 * compute_cosine(2 * cycles) - 0.012 * lunge_weight
    animation.pelvis = Orientation(5, -18 * lead_side + 0.7 * twist)
    animation.chest = Orientation(8 + 7 * lunge_weight, -10 * lead_side + 1.2 * twist)
    animation.head = Orientation(8, 0.15 * twist)


def add_drift(animation: Animation, rng: np.random.Generator) -> None:
    """Add low-frequency noise of 1 to 4 degrees, so that no joint is static or periodic."""

    def sample_drift(amplitude: float) -> np.ndarray:
        frequencies, phases = rng.uniform(0.15, 0.7, (3, 1)), rng.random((3, 1))
        return amplitude * compute_cosine(frequencies * animation.times + phases).mean(axis=0)

    for orientation, amplitude in (
        (animation.pelvis, 1),
        (animation.chest, 1.5),
        (animation.head, 4),
    ):
        orientation.pitch = orientation.pitch + sample_drift(amplitude)
        orientation.yaw = orientation.yaw + sample_drift(1.5 * amplitude)
        orientation.roll = orientation.roll + sample_drift(0.6 * amplitude)
    for arm in animation.arms.values():
        arm.forward = arm.forward + sample_drift(3)
        arm.abduction = arm.abduction + sample_drift(2)
        arm.elbow = arm.elbow + sample_drift(4)


def lower_pelvis_to_reach_feet(animation: Animation) -> None:
    """Lower the pelvis, smoothly, wherever a leg could not reach its foot on the floor."""
    clearances = [
        np.where(animation.feet[side].lift > 0, 0, animation.compute_pelvis_clearance(side))
        for side in SIDES
    ]
    height_correction = minimum_filter1d(np.minimum(np.min(clearances, axis=0), 0), 7)
    animation.height = animation.height + gaussian_filter1d(height_correction, 2, radius=3)


# An action's index is part of the seed of its drift.
ACTIONS = {
    "walk": animate_walk,
    "run": animate_run,
    "jump": animate_jump,
    "wave": animate_wave,
    "kick": animate_kick,
    "bend": animate_bend,
    "punch": animate_punch,
    "jacks": animate_jacks,
}
