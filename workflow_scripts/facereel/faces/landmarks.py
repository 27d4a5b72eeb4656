"""Indices of Face Mesh landmarks. Left and right refer to the image, not to the subject."""

EYEBROWS = (70, 105, 107, 336, 334, 300)
LEFT_EYE = (33, 160, 158, 133, 153, 144)
RIGHT_EYE = (362, 385, 387, 263, 373, 380)
NOSE = (168, 197, 4, 98, 2, 327)
MOUTH_CORNERS = (61, 291)

# The 26 inner-face landmarks of Chen et al.
INNER_FACE_LANDMARKS = (*EYEBROWS, *LEFT_EYE, *RIGHT_EYE, *NOSE, *MOUTH_CORNERS)
