"""Show an AMD GPU's clocks as they change, until Ctrl-C, and write them to a CSV file if asked."""

import argparse
import csv
import itertools
import math
import signal
import sys
import time
from contextlib import ExitStack

import structbind as sb
import structbind_vulkan_amd as vk

COLUMNS = ["seconds", "engine_mhz", "engine_ratio_to_peak", "memory_mhz", "memory_ratio_to_peak"]
MODES = ["profiling", "min_memory", "min_engine", "peak"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=int, help="its index; default: the first with AMD clocks")
    parser.add_argument("--interval", type=float, default=0.5, help="in seconds; default: 0.5")
    parser.add_argument("--count", type=int, help="stop after this many readings")
    parser.add_argument("--mode", choices=MODES, help="hold this clock mode meanwhile")
    parser.add_argument("--csv", metavar="FILE", help="write the readings here too")
    options = parser.parse_args()
    if not 0 <= options.interval <= 86400:
        parser.error(f"--interval takes 0 to 86400 seconds; got {options.interval}")
    if options.count is not None and options.count < 1:
        parser.error(f"--count takes 1 or more; got {options.count}")
    return options


def choose(index: int | None) -> vk.PhysicalDevice:
    found = vk.devices()
    if index is None:
        extension = vk.VK_AMD_GPA_INTERFACE_EXTENSION_NAME
        index = next((i for i, gpu in enumerate(found) if extension in gpu.extensions), 0)
    if not 0 <= index < len(found):
        names = ", ".join(f"{i}: {gpu.name}" for i, gpu in enumerate(found)) or "none"
        sys.exit(f"clock_monitor: there is no device {index}; Vulkan has {names}")
    return found[index]


def clock(mhz: int, ratio: float) -> tuple[int | None, float | None]:
    """A driver leaves zero for what it cannot read, and that is not a reading."""
    return mhz or None, round(ratio, 4) if 0 < ratio < math.inf else None


def describe(mhz: int | None, ratio: float | None) -> str:
    return f"{mhz or '?':>4} MHz ({f'{ratio:.0%}' if ratio else '?':>4} of peak)"


def monitor(options: argparse.Namespace) -> None:
    gpu = choose(options.device)
    with gpu.open() as device, ExitStack() as stack:
        if options.mode:
            stack.enter_context(device.clock_mode(options.mode))
        # The first reading comes first, so that a GPU without clocks overwrites no file.
        start, info = time.monotonic(), device.clock_info()
        if options.csv:
            table = csv.writer(stack.enter_context(open(options.csv, "w", 1, newline="")))
            table.writerow(COLUMNS)
        print(gpu.name)
        for taken in itertools.count(1):
            seconds = time.monotonic() - start
            engine = clock(info.engineClockFrequency, info.engineClockRatioToPeak)
            memory = clock(info.memoryClockFrequency, info.memoryClockRatioToPeak)
            if options.csv:
                table.writerow([f"{seconds:.3f}", *engine, *memory])
            line = f"{seconds:8.2f} s  engine {describe(*engine)}  memory {describe(*memory)}"
            print(line, flush=True)
            if taken == options.count:
                return
            time.sleep(max(0, start + taken * options.interval - time.monotonic()))
            info = device.clock_info()


def main() -> None:
    options = parse_options()
    # A signal that raises nothing would end the process with the clock mode still set.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    try:
        monitor(options)
    except KeyboardInterrupt:
        pass
    except (sb.Error, OSError) as error:
        sys.exit("\n".join([f"clock_monitor: {error}", *getattr(error, "__notes__", ())]))


if __name__ == "__main__":
    main()
