"""Rank aggregation (Bhatt, Singh and Vatsa, ICIP 2013): a video as a ranked list of stills."""

from facereel.matchers.rank_aggregation.comparison import score
from facereel.matchers.rank_aggregation.frame_ranking import ranked_lists
from facereel.matchers.rank_aggregation.markov import markov_chain
from facereel.matchers.rank_aggregation.signatures import signature

__all__ = ["score"]

STEPS = (ranked_lists, markov_chain, signature)
SYMMETRIC = True
