"""Transform a signal of two tones, and find them in its spectrum."""

import cmath

import structbind_fftw as fftw

SIZE = 64
TONES = {5: 2.0, 12: 0.5}  # The amplitude at each frequency.

with (
    fftw.fftw_alloc_complex(SIZE) as signal,
    fftw.fftw_alloc_complex(SIZE) as spectrum,
    fftw.fftw_plan_dft_1d(SIZE, signal, spectrum, fftw.FFTW_FORWARD, fftw.FFTW_ESTIMATE) as plan,
):
    for time in range(SIZE):
        signal[time] = sum(cmath.rect(a, cmath.tau * f * time / SIZE) for f, a in TONES.items())
    fftw.fftw_execute(plan)
    peaks = {
        f: round(abs(value) / SIZE, 9) for f, value in enumerate(spectrum) if abs(value) > 1e-6
    }

assert peaks == TONES
print(f"FFTW found the tones {peaks}")
