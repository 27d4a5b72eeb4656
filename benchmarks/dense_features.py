"""Dense landmark LBP versus a scikit-image implementation, and the speed of `landmark_fusion`."""

import argparse
from pathlib import Path

import numpy as np
from skimage.feature import local_binary_pattern
from skimage.transform import AffineTransform, warp

from facereel.faces.alignment import estimate_alignment_transform
from facereel.faces.face import Face
from facereel.faces.face_records import decode_faces
from facereel.features import landmark_fusion, landmark_lbp
from facereel.storage.records import RecordStore
from timing import measure_min_seconds, print_rates

SIZES = [128, 90, 64]
EYE_DISTANCE_FRACTION = 0.29
CELLS_PER_SIDE = 3
CELL_SIZE = 8


def extract_with_skimage(face: Face) -> np.ndarray:
    """Return the `landmark_lbp` descriptor of `face`, up to scale, computed with scikit-image."""
    patch_size = CELLS_PER_SIDE * CELL_SIZE
    histogram_lists: list[list[np.ndarray]] = [[], []]
    for size in SIZES:
        matrix = estimate_alignment_transform(face, size, EYE_DISTANCE_FRACTION)
        transform = AffineTransform(np.vstack([matrix, [0, 0, 1]]))
        view = warp(face.grey, transform.inverse, output_shape=(size, size), mode="edge")
        view = np.rint(255 * view).astype(np.uint8)
        original = transform(face.get_landmark_points(landmark_lbp.LBP_LANDMARK_INDICES))
        mirrored = transform(face.get_landmark_points(landmark_lbp.MIRRORED_LANDMARK_INDICES))
        mirrored = mirrored * (-1, 1) + (size - 1, 0)
        for histograms, image, points in zip(
            histogram_lists, (view, view[:, ::-1]), (original, mirrored), strict=True
        ):
            codes = local_binary_pattern(image, 8, 1, "nri_uniform").astype(int)
            corners = np.clip(np.rint(points - (patch_size - 1) / 2), 0, size - patch_size)
            for x, y in corners.astype(int):
                for top in range(y, y + patch_size, CELL_SIZE):
                    for left in range(x, x + patch_size, CELL_SIZE):
                        cell = codes[top : top + CELL_SIZE, left : left + CELL_SIZE]
                        histograms.append(np.bincount(cell.ravel(), minlength=59))
    return np.sqrt(histogram_lists).sum(axis=0).ravel()


def extract_landmark_lbp(face: Face) -> np.ndarray:
    return landmark_lbp.extract(
        face,
        sizes=SIZES,
        eye_share=EYE_DISTANCE_FRACTION,
        cells=CELLS_PER_SIDE,
        cell=CELL_SIZE,
        radius=1,
    )


def extract_landmark_fusion(face: Face) -> np.ndarray:
    return landmark_fusion.extract(
        face,
        gradient_sizes=[236, 168],
        pattern_sizes=[168],
        phase_sizes=[168],
        colour=True,
        near_side_weight=0.7,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path, help="a directory of the mesh cropper's .h5 files")
    parser.add_argument("--videos", type=int, default=100, help="one face is taken from each")
    args = parser.parse_args()

    store = RecordStore(sorted(args.faces.glob("*.h5")))
    records = map(store.get_record, store.ids[: args.videos])
    faces = [face for record in records for face in decode_faces(record, 1)]
    correlations = [
        np.corrcoef(extract_with_skimage(face), extract_landmark_lbp(face))[0, 1]
        for face in faces[:10]
    ]
    seconds = measure_min_seconds(
        {
            "scikit-image": lambda: [extract_with_skimage(face) for face in faces],
            "facereel": lambda: [extract_landmark_lbp(face) for face in faces],
            "fusion": lambda: [extract_landmark_fusion(face) for face in faces],
        }
    )
    rates = {name: len(faces) / elapsed for name, elapsed in seconds.items()}
    fusion_rate = rates.pop("fusion")
    print_rates("faces", rates)
    print(f"The two descriptors correlate at {np.mean(correlations):.3f}.")
    print_rates("faces", {"landmark_fusion": fusion_rate}, reference_name="landmark_fusion")


if __name__ == "__main__":
    main()
