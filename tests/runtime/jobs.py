"""Jobs for the pool's tests. A worker imports them, so nothing heavy is imported here."""

import ctypes
import os
import sys
import time


def nothing(_):
    pass


def obey(order):
    match order.split():
        case [b"crash"]:
            ctypes.string_at(0)
        case [b"sleep", seconds]:
            time.sleep(float(seconds))
    return os.getpid(), "torch" in sys.modules


def need_file(_, path):
    path.read_bytes()
