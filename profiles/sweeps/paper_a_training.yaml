# Whether a learned space explains the accuracy that Bhatt et al. report. Their crops and features
# are projected into a whitened space, and are then matched in three ways:
#   facereel run sweeps --configfile mine.yaml profiles/sweeps/paper_a_training.yaml
methods:
  whitened_uclbp_mean:
    faces: {use: haar}
    features: {use: uclbp}
    projection: {use: whitening, components: 200}
    matcher: {use: mean_cosine}
  whitened_uclbp_ranks:
    faces: {use: haar}
    features: {use: uclbp}
    projection: {use: whitening, components: 200}
    matcher: {use: rank_aggregation, distance: cosine}
sweeps:
  a_training_mean:
    method: whitened_uclbp_mean
    vary: {training: [other_folds, stills]}
  a_training_ranks:
    method: whitened_uclbp_ranks
    vary: {training: [other_folds, stills], matcher.comparison: [ksim, ndcg]}
