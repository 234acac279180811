# The dataset on which best.bank was trained. docs/best-recipe.md has the commands.

seed: 0
# The recipe resamples video to this rate and height, so higher values only cost time.
fps: 15
resolution: [160, 120]

takes: 10
max_seconds: 4
# All sides, with three of the six views near the front.
views: [front, 35, -35, left, right, back]

camera:
  motion: [still, pan, track, handheld]
  framing: [body, upper_body]
  fill: [0.3, 1.5]
  azimuth: [-35, 35]
  elevation: [-8, 25]
  focal_length: [28, 80]
lighting:
  brightness: [0.5, 1.4]
  turn: [-180, 180]
tempo: [0.7, 1.4]
occluders: [0, 1]
compression: [14, 30]
mirror: 0.5
recolour: 0.8
