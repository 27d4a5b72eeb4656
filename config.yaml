# Every setting, with its default. To change some, put only those keys in your own file:
#   facereel run results/ytf_roc.pdf --configfile mine.yaml
# Relative paths are resolved against the working directory. See docs/configuration.md.

datasets:
  # Optional keys of a dataset; see docs/datasets.md:
  #   shards: 64                 jobs per stage, a power of two; estimated by default
  #   verification_methods: []   overrides the top-level list; so does identification_methods
  #   pairs: FILE                verification pairs, in the format of YTF's splits.txt or a plain list
  #   folds: 10                  or generated subject-disjoint folds; with neither, all pairs are compared
  #   scores: {theirs: FILE}     pair scores of an external system, shown as another row and curve
  #   probes: DIRECTORY          unlabelled videos to identify against the dataset's subjects
  #   protocols:                 custom protocols by name; see docs/protocols.md
  #     watchlist: {file: FILE}  columns split, role, video; `trials: FILE` restricts the pairs
  #     random: {gallery: 1, repeats: 10, train: 0, strangers: 0}   strangers: non-mated fraction
  #   rep_ytf: FILE              rep_ytf_config.mat, which adds the REP-YTF protocols
  #   boxes: FILE                the subject's bounding boxes: video, frame, x, y, width, height
  #   photographs: false         read each image in a subject's directory as a one-frame video
  #   compare_within_recordings: false   also pair clips in the same <subject>/<recording>/ directory
  #   show_faces: false          include face images in the report
  # Your own videos, as <subject>/<video file or directory of frames>:
  #   mine: {layout: folders, root: my/videos}
  # Precomputed embeddings, as <subject>/<video>.npy, for methods with `features: {use: stored}`:
  #   deep: {layout: embeddings, root: my/vectors}
  ytf:
    layout: ytf
    root: data/ytf # contains frame_images_DB/ and splits.txt or meta_and_splits.mat
    # Optional:
    #   images: auto             frames, aligned, or auto, which prefers frames
    #   boxes: true              use YTF's box files to select the subject's face
  lfw:
    layout: lfw
    root: data/lfw # contains one directory per subject, and pairs.txt
  mbgc:
    layout: manifest
    root: data/mbgc
    manifest: data/mbgc.csv # columns: path, subject, condition (SD or HD), sequence
    where: {sequence: walking} # Chen et al. exclude the activity videos
  focs:
    layout: manifest
    root: data/focs
    manifest: data/focs.csv
    where: {sequence: walking}
  demo: # synthetic videos and stills
    layout: demo
    people: 20
    takes: 4 # videos per subject, in two resolutions
    frames: 12
    folds: 5
    still_people: 80
    stills_each: 8
    show_faces: true
    # The learned methods are omitted, because the synthetic data is too easy for them.
    verification_methods:
      [rank_aggregation, rank_aggregation_union, min_distance, mbgs_lbp, landmark_dictionary]
    identification_methods: [landmark_dictionary, rank_aggregation]

# Still images of other subjects: the dictionary of rank_aggregation, and a training set. `root` is
# Multi-PIE or a directory of <subject>/<image>, such as LFW, which is free. If it is null, or this
# default does not exist, the dataset's subjects who are in no pair are used.
stills:
  root: data/multipie
  dataset: null # or the name of any dataset, to use instead of root
  # Multi-PIE only; null selects all. Quote camera names, or YAML reads them as numbers.
  cameras: ["13_0", "14_0", "05_1", "05_0", "04_1"] # within 30 degrees of frontal
  lights: [0, 6, 7, 8]
  recordings: null
  sessions: null
  limit: 38488 # maximum image count, as in Bhatt et al., sampled evenly over subjects; null for all
  # Subjects to exclude, in addition to the test subjects that are detected automatically.
  leave_out: [Emmy_Rossum] # her only LFW photograph also appears under Eva_Amurri
  shards: null

# The methods in verification tables and curves, such as {dataset}_verification and {dataset}_roc.
verification_methods:
  - rank_aggregation
  - mbgs_lbp
  - mbgs_cslbp
  - mbgs_fplbp
  - landmark_dictionary
  - rank_aggregation_learned
  - facereel
# The methods in identification tables and curves, such as {dataset}_identification and {dataset}_cmc.
identification_methods: [pm, wgcp, sanp, dfrv, ksrv, landmark_dictionary, rank_aggregation, facereel]
false_accept_rates: [10, 1, 0.1] # percent; the verification table reports the TAR at each
# Percent. Sets the threshold for `accepted` in matches, and for tables by group.
false_positive_rate: 1

statistics:
  draws: 1000 # bootstrap resamples of the subjects, for confidence intervals and significance tests
  reference: null # the method that the others are tested against; null selects the first listed

figures:
  caption: true # draw the caption in the figure; it is always stored in the file's metadata

seed: 0

progress: true # show progress per stage; false prints Snakemake's per-job log instead

models:
  # The path of the mediapipe 0.10.21 wheel, which contains BlazeFace and Face Mesh; or of its
  # face_landmark.tflite, next to face_detection_full_range_sparse.tflite. null downloads the wheel once.
  face_mesh: null

# Face detection, tracking and subject selection, shared by all methods. See docs/people.md.
people:
  min_face: 24 # minimum face size in pixels; a larger value makes detection faster
  detector: null # null uses BlazeFace; {use: FILE} selects a custom detector

# The aligned faces exported to results/{dataset}/crops.
crops:
  size: 112 # side length in pixels
  template: arcface # or dlib; or five [x, y] as fractions of the side: eyes, nose, mouth corners
  format: png # or jpg
  max_frames: null # maximum number of evenly spaced faces per video; null for all

# A method combines a face cropper (`faces`), features and a matcher. `use` names a built-in component,
# a module or a .py file. Any other key overrides that component's settings below, for this method only.
# Optional keys of a method:
#   max_frames: N           use N evenly spaced frames of each video
#   max_stills: N           use N evenly spaced stills as the dictionary
#   merge_stills: true      average each subject's stills into one dictionary entry
#   person_score: mean      rank gallery subjects by their videos' mean score, instead of the best
#   projection: {use: ...}  a transform fitted on the training set, and applied to videos and stills
#   training: other_folds   the training set: other_folds (each split's training videos), next_fold,
#                           stills, folds_or_stills, a dataset's name, or a list of these
#   remark: TEXT            shown next to the method's name in tables
# A method can instead normalise or fuse the scores of other methods:
#   {normalise: METHOD, cohort: 1000, nearest: 100}    or    {fuse: {METHOD: WEIGHT, OTHER: WEIGHT}}
methods:
  rank_aggregation: # Bhatt et al., as published
    faces: {use: haar}
    features: {use: uclbp}
    matcher: {use: rank_aggregation}
  rank_aggregation_union: # our variant: Ksim over the union of the two signatures
    faces: {use: haar}
    features: {use: uclbp}
    matcher: {use: rank_aggregation, comparison: union_ksim}
  min_distance: # the minimum chi-square distance over all pairs of frames
    faces: {use: haar}
    features: {use: uclbp}
    matcher: {use: min_distance}
  landmark_dictionary: # Chen et al., as published
    faces: {use: mesh}
    features: {use: landmark_patches}
    matcher: {use: video_dictionary}
  dfrv: # dictionaries of whole faces; this and the next four approximate Chen et al.'s baselines
    faces: {use: mesh}
    features: {use: pixels}
    matcher: {use: dfrv}
    remark: our approximation
  pm: # Procrustes distance between subspaces
    faces: {use: mesh}
    features: {use: pixels}
    matcher: {use: pm}
    remark: our approximation
  wgcp: # wrapped Gaussians at a common pole
    faces: {use: mesh}
    features: {use: pixels}
    matcher: {use: wgcp}
    remark: our approximation
  sanp: # sparse approximated nearest points
    faces: {use: mesh}
    features: {use: pixels}
    matcher: {use: sanp}
    remark: our approximation
  ksrv: # kernel joint sparse coding
    faces: {use: mesh}
    features: {use: pixels}
    matcher: {use: ksrv}
    remark: our approximation
  mbgs_lbp: # matched background similarity (Wolf, Hassner and Maoz 2011)
    faces: {use: mesh}
    features: {use: lbp}
    matcher: {use: mbgs}
    training: next_fold
    remark: our approximation of the descriptor
  mbgs_cslbp:
    faces: {use: mesh}
    features: {use: cslbp}
    matcher: {use: mbgs}
    training: next_fold
    remark: our approximation of the descriptor
  mbgs_fplbp:
    faces: {use: mesh}
    features: {use: fplbp}
    matcher: {use: mbgs}
    training: next_fold
    remark: our approximation of the descriptor
  mbgs_lbp_shipped: # MBGS on the precomputed descriptors distributed with YTF
    features: {use: ytf_descriptors, descriptor: LBP}
    matcher: {use: mbgs}
    training: next_fold
  mbgs_cslbp_shipped:
    features: {use: ytf_descriptors, descriptor: CSLBP}
    matcher: {use: mbgs}
    training: next_fold
  mbgs_fplbp_shipped:
    features: {use: ytf_descriptors, descriptor: FPLBP}
    matcher: {use: mbgs}
    training: next_fold
  cots: # mean similarity over frame pairs, as Bhatt et al. score VeriLook, on dlib's embeddings
    faces: {use: mesh}
    features: {use: dlib_resnet}
    matcher: {use: mean_similarity}
  rank_aggregation_deep: # Bhatt et al.'s matcher with union Ksim, on dlib's embeddings
    faces: {use: mesh}
    features: {use: dlib_resnet}
    matcher: {use: rank_aggregation, distance: cosine, comparison: union_ksim}
  landmark_dictionary_deep: # Chen et al.'s matcher on dlib's embeddings
    faces: {use: mesh}
    features: {use: dlib_resnet}
    matcher: {use: video_dictionary}
  # Our methods, which learn a projection from identity labels. See docs/learned-methods.md.
  facereel: # our most accurate method without a face recognition network
    faces: {use: mesh}
    features: {use: landmark_fusion}
    max_frames: 16
    training: folds_or_stills
    projection: {use: contrastive}
    matcher: {use: cohort_cosine}
    person_score: mean
  rank_aggregation_learned:
    faces: {use: mesh}
    features: {use: landmark_fusion}
    max_frames: 16
    training: folds_or_stills
    projection: {use: contrastive}
    merge_stills: true
    matcher: {use: rank_aggregation, distance: cosine, comparison: union_ksim}
  landmark_dictionary_learned:
    faces: {use: mesh}
    features: {use: landmark_fusion}
    max_frames: 16
    training: folds_or_stills
    projection: {use: contrastive}
    matcher: {use: video_dictionary, pooling: mean}

# Parameter sweeps. Each writes results/{dataset}/sweeps/NAME.csv and .pdf. profiles/sweeps/ has examples.
#   length: {method: rank_aggregation, vary: {matcher.q: [20, 50, 100]}}
sweeps: {}

# Below, "paper" marks a value from Bhatt et al. or Chen et al. docs/methods.md explains the others.

# Face croppers, selected by a method's `faces`. They crop the faces that were tracked under `people`.
trackers:
  haar:
    cascade: frontalface_alt2 # or frontalface_alt, frontalface_default
    scale_step: 1.1 # ratio between successive detection scales
    min_neighbours: 3 # overlapping detections required to accept a face
    max_crop: 224 # pixels; larger faces are downscaled to this size in the cache
  mesh: # Face Mesh landmarks; a low-confidence fit is accepted only if the cascade also detects a face
    cascade: frontalface_alt2
    scale_step: 1.1
    min_neighbours: 3
    margin: 1.5 # side of the cached crop, as a multiple of the side of the face's box
    max_crop: 224
  plain: # crops the tracked box, without refinement or landmarks
    max_crop: 224

features:
  uclbp:
    width: 192 # paper
    height: 224 # paper
    cell: 32 # paper
    radius: 2 # paper
  landmark_patches:
    size: 20 # paper: side of the face in pixels
    patches: [5, 7] # paper
    shifts: [1, 2] # paper: augment with shifts of this many pixels, in 8 directions
    angles: [5] # augment with rotations of this many degrees, in both directions
    normalise: centred # zero mean and unit length; or unit: unit length only
    merge_nested: true # store pixels shared by nested patches once, weighted; same results, faster
  pixels: # the whole face; the keys are those of landmark_patches
    size: 20 # paper
    shifts: [1, 2]
    angles: [5]
    normalise: centred
  lbp: # the three descriptors of the YouTube Faces benchmark
    size: 100 # side of the aligned crop in pixels
    eye_share: 0.37 # inter-ocular distance, as a fraction of size
    grid: [6, 5] # rows and columns of cells
    radius: 1
    clip: 0.3 # each cell is L2-normalised, clipped at this value and renormalised; 1 disables clipping
    square_root: false # take the square root of each value after normalisation
  cslbp:
    size: 100
    eye_share: 0.37
    grid: [6, 5]
    radius: 1
    threshold: 0.01 # for grey levels from 0 to 1
    clip: 0.3
    square_root: false
  fplbp:
    size: 100
    eye_share: 0.37
    grid: [7, 5]
    inner_radius: 4
    outer_radius: 5
    threshold: 0.01
    clip: 0.3
    square_root: false
  landmark_lbp: # LBP histograms around 16 landmarks
    sizes: [128, 90, 64] # sides of the aligned face in pixels, one per scale
    eye_share: 0.29
    cells: 3 # cells per side of a landmark's patch
    cell: 8 # side of a cell in pixels
    radius: 1
  landmark_fusion: # descriptors of the face after warping to the mean shape
    gradient_sizes: [236, 168] # sides in pixels of a crop that is 4.4 inter-ocular distances wide
    pattern_sizes: [168] # LBP
    phase_sizes: [168] # local phase quantisation
    colour: true
    near_side_weight: 0.7 # weight of the half face nearer the camera, at 30 degrees of yaw or more
  ytf_descriptors: # read from YTF's descriptors_DB
    descriptor: LBP # or CSLBP, FPLBP
    aligned: true # use the descriptors of the aligned images
    square_root: false
  stored: # precomputed embeddings, read from .npy files
    root: null # contains <subject>/<video>.npy; null uses the files of a `layout: embeddings` dataset
  dlib_resnet:
    # dlib_face_recognition_resnet_model_v1.dat, its .bz2, or the directory that contains either.
    model: null # null downloads it once from dlib's author
  onnx_embedding: # any ArcFace-style network; needs the extra `onnx`
    model: null # an .onnx file, or a Hugging Face id: owner/repo or owner/repo/file.onnx
    revision: null # for a Hugging Face id: a commit hash, tag or branch; null follows the main branch
    channels: rgb # or bgr
    mean: 127.5 # the input is (pixel - mean) / scale; each is one number, or one per channel
    scale: 127.5
    providers: [CPUExecutionProvider] # ONNX Runtime providers by priority; each a name or [name, options]

projections:
  contrastive:
    region_components: 128 # PCA components per face region
    shrinkage: 1.0 # added to the within-subject variances, as a fraction of their mean
    components: 400 # output dimensions of the learned map; needs this many subjects with several videos
    steps: 120 # training steps; with 0, or too few subjects, the concatenated regions are only whitened
    max_videos: 12000 # maximum training videos or stills; a larger set is sampled evenly
  whitening:
    components: 1000 # PCA components
    shrinkage: 0.15 # added to the within-subject variances, as a fraction of their mean
    max_videos: 3000 # maximum training videos or stills; a larger set is sampled evenly

matchers:
  cohort_cosine:
    cohort: 1000 # cohort size in training videos, drawn from as many subjects as possible
    nearest: 100 # the number of top cohort scores that give a video's mean and SD
  rank_aggregation:
    distance: chi_square # paper; or cosine, for projected features
    aggregation: mcs4 # paper; or mc4: no similarity jump; or borda: mean rank
    list_depth: 100 # top stills per frame; their union forms the Markov chain's states
    max_states: 4000 # a larger union is truncated by Borda count
    gamma: 1.0 # paper
    epsilon: 0.1 # paper
    epsilon_rule: fallback # paper: only if no similarity jump is made; or mixture: at every step
    similarity: exponential # Sim = exp(-d/s); or inverse: 1/(1 + d/s); or identity
    similarity_scale: 0.25 # s, as a fraction of the median distance between stills
    q: 100 # paper: length of a signature
    comparison: ksim # paper; or union_ksim, overlap, ndcg
  mbgs:
    pool_size: 1000 # candidate background frames, sampled evenly from the training videos
    background_size: 250 # background frames selected from the pool for each video
    cost: 1.0 # the SVM's C
    max_samples: 1000 # maximum training frames per SVM; a longer video is sampled evenly
  video_dictionary:
    parts: 3 # paper: K, the number of partitions
    rounds: 50 # random selections of partition representatives to try
    learner: ksvd # paper; or svd: the partition's leading singular vectors
    atoms: 16 # per partition
    sparsity: 4 # T0
    iterations: 10
    max_samples: 20000 # maximum augmented training vectors per partition; frames are sampled evenly
    pooling: least # paper: minimum residual to verify, frame votes to identify; or mean: use the mean frame
  dfrv: # the keys are those of video_dictionary
    learner: ksvd
    parts: 3
    rounds: 50
    atoms: 16
    sparsity: 4
    iterations: 10
    max_samples: 20000
  pm:
    dimensions: 10 # subspace dimensions per video
  wgcp:
    dimensions: 10
    tolerance: 0.02 # radians; stop when the gallery's mean tangent vector at the pole is this small
  sanp:
    frames: 50 # maximum frames; a longer video is sampled evenly
    variance: 0.95 # fraction of the variance that a video's affine hull retains
    coupling: 0.01 # weight of a point's distance from its sparse approximation
    sparsity: 0.1 # L1 weight, as a fraction of the weight at which the mean's sparse code is zero
    tolerance: 0.001 # stopping tolerance on the proximal gradient, as a fraction of the L1 weight
  ksrv:
    parts: 3
    rounds: 50
    atoms: 10 # frames kept per partition
    width: 0.7 # Gaussian kernel width, for unit-length features
    penalty: 0.01 # weight of the joint sparsity penalty
    tolerance: 0.001 # stopping tolerance on ADMM's relative residuals
    shortlist: 20 # a probe is coded over this many top-scoring gallery videos; null for all
