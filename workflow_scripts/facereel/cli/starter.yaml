# `facereel run` reads this file, and `facereel targets` lists the outputs that you can request.
# Relative paths are resolved against the working directory.

datasets:
  mine:
    layout: folders
    root: videos # videos/<subject>/<video file or directory of frames>
    # folds: 5 # subject-disjoint folds for training and testing; by default, all pairs are compared
    # probes: unknown # unlabelled videos to identify, in results/mine/matches/<method>.csv
    # show_faces: true # include face images in the report, if you may redistribute them

# Still images of other subjects, used as the dictionary of rank_aggregation and for training.
# Until you set this, a run skips the methods that need stills, and prints their names.
# stills:
#   root: photos # photos/<subject>/<image>

# verification_methods: [landmark_dictionary, min_distance, facereel]
# identification_methods: [landmark_dictionary, dfrv, facereel]
