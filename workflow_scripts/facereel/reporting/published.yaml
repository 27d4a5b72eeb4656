# Values as the papers print them, in percent. None was measured by this workflow.

a_table1:
  source: table 1 of Bhatt, Singh and Vatsa (ICIP 2013)
  data: YTF
  note: >-
    Published MBGS accuracies are at a trained threshold (Wolf, Hassner and Maoz, CVPR 2011).
    The published cots is VeriLook, not our network.
  methods:
    mbgs_cslbp: {trained_accuracy: 72.4, trained_accuracy_sd: 2.0, auc: 78.9, eer: 28.7}
    mbgs_fplbp: {trained_accuracy: 72.6, trained_accuracy_sd: 2.0, auc: 80.1, eer: 27.7}
    mbgs_lbp: {trained_accuracy: 76.4, trained_accuracy_sd: 1.8, auc: 82.6, eer: 25.3}
    cots: {accuracy: 67.9, accuracy_sd: 2.3, auc: 74.1, eer: 33.1}
    rank_aggregation: {accuracy: 78.3, accuracy_sd: 1.7, auc: 85.8, eer: 21.6}

# Chen, Patel, Ho and Chellappa, "Dictionary-based video face recognition using dense multi-scale
# facial landmark features". Each list is rank-1 in each protocol, then the average.
b_table1:
  source: table 1 of Chen, Patel, Ho and Chellappa
  data: MBGC
  protocols: [S2, S3, S4]
  counts: &mbgc
    S2: {people: 144, videos: 397}
    S3: {people: 55, videos: 219}
    S4: {people: 54, videos: 216}
  methods:
    wgcp: [63.79, 74.88, 75, 71.22]
    sanp: [83.88, 84.02, 84.26, 84.05]
    dfrv: [85.64, 88.13, 88.43, 87.40]
    ksrv: [86.65, 88.58, 88.89, 88.04]
    landmark_dictionary: [89.17, 89.04, 89.35, 89.19]

b_table2:
  source: table 2 of Chen, Patel, Ho and Chellappa
  data: MBGC
  protocols: [SD-HD, HD-SD]
  counts: *mbgc
  methods:
    wgcp: [30.15, 30.30, 30.23]
    sanp: [41.71, 45.96, 43.84]
    dfrv: [86.93, 91.41, 89.17]
    ksrv: [91.46, 91.41, 91.44]
    landmark_dictionary: [92.46, 93.94, 93.2]

b_table3:
  source: table 3 of Chen, Patel, Ho and Chellappa
  data: FOCS
  protocols: [S2, S3, S4]
  counts:
    S2: {people: 189, videos: 404}
    S3: {people: 19, videos: 64}
    S4: {people: 6, videos: 25}
  methods:
    pm: [38.12, 60.94, 64, 54.35]
    wgcp: [53.22, 70.31, 76, 66.51]
    sanp: [48.27, 60.94, 68.00, 59.07]
    dfrv: [59.90, 78.13, 80.00, 72.68]
    landmark_dictionary: [61.39, 79.69, 84.00, 75.02]

# Means over the paper's ten splits. Its DIR at rank 1 is TPIR here, and its open-set FAR is FPIR.
rep_ytf:
  source: tables 3 to 5 of Martínez-Díaz et al. (CVPR Workshops 2018)
  protocols:
    rep_ytf:
      LBP + LDA: {tar_at_far_0.1: 6.33, tar_at_far_1: 14.60, eer: 35.39}
      VF2 + LDA: {tar_at_far_0.1: 20.84, tar_at_far_1: 40.68, eer: 16.37}
      dlib's ResNet + LDA: {tar_at_far_0.1: 50.70, tar_at_far_1: 75.98, eer: 7.59}
    rep_ytf_0.2:
      LBP + LDA: {tpir_at_fpir_1: 2.24, tpir_at_fpir_10: 5.29}
      VF2 + LDA: {tpir_at_fpir_1: 10.67, tpir_at_fpir_10: 19.91}
      dlib's ResNet + LDA: {tpir_at_fpir_1: 25.97, tpir_at_fpir_10: 47.55}
    rep_ytf_0.5:
      LBP + LDA: {tpir_at_fpir_1: 2.03, tpir_at_fpir_10: 4.33}
      VF2 + LDA: {tpir_at_fpir_1: 8.47, tpir_at_fpir_10: 15.58}
      dlib's ResNet + LDA: {tpir_at_fpir_1: 20.12, tpir_at_fpir_10: 41.98}
    rep_ytf_0.9:
      LBP + LDA: {tpir_at_fpir_1: 1.85, tpir_at_fpir_10: 3.99}
      VF2 + LDA: {tpir_at_fpir_1: 8.84, tpir_at_fpir_10: 14.94}
      dlib's ResNet + LDA: {tpir_at_fpir_1: 17.99, tpir_at_fpir_10: 39.02}
