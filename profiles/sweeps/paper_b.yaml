# Ablations of Chen et al.'s method:
#   facereel run sweeps --configfile mine.yaml profiles/sweeps/paper_b.yaml
# Add `task: identification` to a sweep for leave-one-out rank-1.
sweeps:
  b_features:
    method: landmark_dictionary
    vary: {features.use: [landmark_patches, pixels]}
  b_partitions:
    method: landmark_dictionary
    vary: {matcher.parts: [1, 3, 5]}
  b_augmentation:
    method: landmark_dictionary
    cases:
      none: {features.shifts: [], features.angles: []}
      turns: {features.shifts: []}
      shifts of 1: {features.shifts: [1], features.angles: []}
      as printed: {}
  b_learner:
    method: landmark_dictionary
    vary: {matcher.learner: [ksvd, svd]}
