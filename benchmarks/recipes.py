"""What gaitpipe's speed is compared with, as programs: `python benchmarks/recipes.py decode|mog2 VIDEO`."""

import sys

import av
import cv2
import numpy as np


def decode(video: str) -> None:
    """Decode every frame and do nothing with it."""
    with av.open(video) as container:
        for _ in container.decode(video=0):
            pass


def mog2(video: str) -> None:
    """The usual recipe: MOG2 on BGR frames of at most 640 pixels a side, and the mean of each one's largest blob."""
    subtractor, square = cv2.createBackgroundSubtractorMOG2(), np.ones((3, 3), np.uint8)
    total = np.zeros((64, 44), np.float32)
    with av.open(video) as container:
        for frame in container.decode(video=0):
            image = frame.to_ndarray(format="bgr24")
            if (factor := 640 / max(image.shape)) < 1:
                image = cv2.resize(image, None, fx=factor, fy=factor)
            mask = cv2.threshold(subtractor.apply(image), 200, 255, cv2.THRESH_BINARY)[1]
            mask = cv2.morphologyEx(cv2.morphologyEx(mask, cv2.MORPH_OPEN, square), cv2.MORPH_CLOSE, square)
            if blobs := cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
                x, y, width, height = cv2.boundingRect(max(blobs, key=cv2.contourArea))
                total += cv2.resize(mask[y : y + height, x : x + width], (44, 64))


if __name__ == "__main__":
    cv2.setNumThreads(1)  # CPU time is compared, and idle workers spin
    {"decode": decode, "mog2": mog2}[sys.argv[1]](sys.argv[2])
