"""Make the README's picture: the tracker's own output on a simulated scene.

python examples/readme_picture.py docs/demo.jpg
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from thicksiam_rt.analysis import Options, follow
from thicksiam_rt.analysis.annotate import Annotator
from thicksiam_rt.simulation import save_clip, simulate

LAST_FRAME = 185

scene = simulate("car", "crowded_occluder", seed=23, min_size=(400, 280))
annotate = Annotator()
with TemporaryDirectory() as folder:
    save_clip(scene, folder)
    options = Options(boxes=scene.starting_boxes(), end=LAST_FRAME, fps=scene.fps)
    for step in follow(Path(folder, "img"), options):
        picture = annotate(step)
Path(sys.argv[1]).write_bytes(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].data)
