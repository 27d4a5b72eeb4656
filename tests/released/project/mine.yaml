methods:
  thumbnails:
    faces: {use: haar}
    features: {use: thumbnails.py, size: 8}
    matcher: {use: thumbnails.py}
datasets:
  mine:
    layout: folders
    root: videos
    folds: 2
    verification_methods: [thumbnails, min_distance]
    identification_methods: [thumbnails]
trackers:
  haar: {max_crop: 32}
features:
  uclbp: {width: 64, height: 64}
statistics: {draws: 100}
