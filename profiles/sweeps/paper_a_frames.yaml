# The effect of video length on Bhatt et al.'s method. Needs a dataset with long videos, but no pairs:
#   facereel run sweeps --configfile mine.yaml profiles/sweeps/paper_a_frames.yaml
sweeps:
  a_length: &length
    method: rank_aggregation
    vary: {max_frames: [1, 5, 48]}
    protocol: S2
  a_length_rank1: {<<: *length, task: identification}
