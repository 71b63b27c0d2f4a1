"""busy.py CPU_SECONDS SLEEP_SECONDS: see drivers.c."""

import sys
import threading  # py-spy takes the names of threads from it
import time


def hot(seconds):
    while time.process_time() < seconds:
        sum(range(10000))


def nap(seconds):
    time.sleep(seconds)


hot(float(sys.argv[1]))
nap(float(sys.argv[2]))
print(sys.stdin.read(), end="")
sys.exit(3)
