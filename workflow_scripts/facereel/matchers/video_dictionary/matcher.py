"""Video dictionaries (Chen, Patel, Ho and Chellappa, ICIP 2014): a video as K-SVD atoms."""

from facereel.matchers.video_dictionary.dictionary_learning import video_dictionary
from facereel.matchers.video_dictionary.partition_step import partitions
from facereel.matchers.video_dictionary.residuals import score

__all__ = ["score"]

STEPS = (partitions, video_dictionary)
