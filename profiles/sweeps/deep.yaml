# Compares the matchers of Bhatt et al. and Chen et al. with mean pooling, on dlib's embeddings:
#   facereel run results/ytf_comparison.md --configfile mine.yaml profiles/sweeps/deep.yaml
methods:
  plain_mean: &deep
    faces: {use: mesh}
    features: {use: dlib_resnet}
    matcher: {use: mean_cosine}
  landmark_dictionary_deep_mean:
    <<: *deep
    matcher: {use: video_dictionary, pooling: mean}
  rank_aggregation_deep_ksim:
    <<: *deep
    matcher: {use: rank_aggregation, distance: cosine}
verification_methods: &compared
  - plain_mean
  - cots
  - landmark_dictionary_deep
  - landmark_dictionary_deep_mean
  - rank_aggregation_deep
  - rank_aggregation_deep_ksim
identification_methods: *compared
