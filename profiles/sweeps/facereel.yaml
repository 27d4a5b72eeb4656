# Ablations of the `facereel` method. Set stills.root to LFW, then run:
#   facereel run sweeps --configfile mine.yaml profiles/sweeps/facereel.yaml
sweeps:
  parts_folds: &parts
    method: facereel
    cases:
      whole: {}
      no person means: {person_score: best}
      no cohort: {matcher.use: mean_cosine}
      no learned map: {projection.steps: 0}
      no map or regions: {projection.use: whitening}
      no gradients: {features.gradient_sizes: []}
      no LBP: {features.pattern_sizes: []}
      no phase: {features.phase_sizes: []}
      no colour: {features.colour: false}
  parts_all_pairs: {<<: *parts, protocol: S2}
  parts_rank1: {<<: *parts, task: identification}
