"""Transform a signal of two tones, and find them in its spectrum."""

import cmath

from structbind_fftw import api as fftw

SIZE = 64
TONES = {5: 2.0, 12: 0.5}  # The amplitude at each frequency.

# The plan transforms the signal in place, and keeps its memory alive.
signal = fftw.alloc_complex(SIZE)
with fftw.Plan.dft_1d(signal, signal, fftw.FORWARD, fftw.ESTIMATE) as plan:
    for time in range(SIZE):
        signal[time] = sum(cmath.rect(a, cmath.tau * f * time / SIZE) for f, a in TONES.items())
    plan.execute()

peaks = {f: round(abs(value) / SIZE, 9) for f, value in enumerate(signal) if abs(value) > 1e-6}
assert peaks == TONES
print(f"FFTW found the tones {peaks}")
