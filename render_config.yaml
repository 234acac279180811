# The default dataset: the recipe of Ullah and Laptev, 2012. Every value here is the default.
# Override a value with `--set KEY=VALUE`. docs/config.md describes them all.

motions:               # a directory of BVH files; blank for the bundled starter motions
select: []             # patterns of file names, such as "13_*"; empty for all
subjects: []           # CMU subjects, such as [13, 20-23]
mentions: []           # words in the motion's description, such as [jump, kick]
out: dataset
seed: 0

fps: 25
resolution: [320, 240]
engine: raster         # or cycles, eevee
passes: []             # any of mask, parts, depth, normal, flow

# Bundled names, or paths of your own files.
characters:
  [man_athletic, man_elderly, man_heavy, man_slim, man_tall,
   woman_athletic, woman_elderly, woman_heavy, woman_petite, woman_tall]
backgrounds: [city, courtyard, forest, sunrise, sunset]
views: [front, left, right]

sampling: random       # one clip per motion; `views`: one per view; `all`: every combination
takes: 1               # the number of times that each motion is sampled

# Below, a number may also be a range, [min, max], from which each clip draws a value.
camera:
  motion: [pan]        # any of still, pan, track, handheld
  framing: [body]      # any of body, upper_body, head, legs
  fill: 0.9            # the fraction of the frame that the framed region fills
  azimuth: 0           # degrees added to the view
  elevation: 6
  distance:            # metres; blank to follow `fill`
  focal_length: 40     # millimetres, on a 36 mm sensor
lighting:
  brightness: 1
  warmth: 0
  turn: 0
tempo: 1
motion_blur: 0
occluders: 0
compression: 18

# Probabilities, from 0 to 1.
mirror: 0
recolour: 0

# Values that cannot be inferred from a motion or character file. For example:
# overrides:
#   "take_*.bvh": {up_axis: z, fps: 60, joints: {left_hip: Bone.014}}
