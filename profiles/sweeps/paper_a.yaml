# Ablations of Bhatt et al.'s method:
#   facereel run sweeps --configfile mine.yaml profiles/sweeps/paper_a.yaml
sweeps:
  a_similarity:
    method: rank_aggregation
    cases:
      identity: {matcher.similarity: identity}
      exp 0.1: {matcher.similarity_scale: 0.1}
      exp 0.25: {matcher.similarity_scale: 0.25}
      exp 1: {matcher.similarity_scale: 1}
      inverse: {matcher.similarity: inverse}
  a_depth: # uses fewer stills, because the Markov chain needs about 40 bytes per pair of states
    method: rank_aggregation
    vary: {max_stills: [1000], matcher.list_depth: [30, 100, 300, 1000]}
  a_frames:
    method: rank_aggregation
    vary: {max_frames: [1, 3, null]}
  a_dictionary:
    method: rank_aggregation
    vary: {max_stills: [300, 1000, null]}
  a_aggregation:
    method: rank_aggregation
    vary: {matcher.comparison: [ksim, union_ksim], matcher.aggregation: [mcs4, mc4, borda]}
  a_comparison:
    method: rank_aggregation
    vary: {matcher.comparison: [ksim, union_ksim, overlap, ndcg]}
