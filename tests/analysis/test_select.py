import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.backend_bases import KeyEvent, MouseEvent

from thicksiam_rt.analysis.select import BoxPicker

matplotlib.use("agg")


def test_without_a_display_the_alternatives_are_named(make_clip, track):
    make_clip(count=1)
    status, _, errors = track("clip --select")
    assert status == 1 and "needs a display" in errors and "--box" in errors


def test_boxes_drawn_on_a_zoomed_view_are_in_frame_pixels():
    figure = pyplot.figure()
    picker = BoxPicker(figure, np.zeros((1000, 1000, 3), np.uint8))
    figure.canvas.draw()

    def send(name, point, **details):
        event = MouseEvent(
            name, figure.canvas, *figure.axes[0].transData.transform(point), **details
        )
        figure.canvas.callbacks.process(name, event)

    send("scroll_event", (700, 200), step=8)
    assert np.ptp(figure.axes[0].get_xlim()) < 100
    for corner, opposite in [((706, 205), (700, 200)), ((690, 210), (695, 215))]:
        send("button_press_event", corner, button=1)
        send("motion_notify_event", opposite, button=1)
        send("button_release_event", opposite, button=1)
    assert len(picker.boxes) == 2
    figure.canvas.callbacks.process(
        "key_press_event", KeyEvent("key_press_event", figure.canvas, "backspace")
    )
    assert picker.boxes == [pytest.approx((700, 200, 6, 5), abs=0.2)]
    pyplot.close(figure)
