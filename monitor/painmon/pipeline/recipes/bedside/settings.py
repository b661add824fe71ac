"""The `bedside` recipe's settings. They are saved in every model, so retuning changes no old one.

Unless a reason is given, a value was chosen for the share of injected responses found at 2 false
alerts an hour, in simulated and in real noise. None of those optima is sharp.
"""

from typing import Annotated

from pydantic import Field

from painmon.pipeline.frontend.state import Records, records
from painmon_models.model import Part

Positive = Annotated[float, Field(gt=0, le=1e6)]
Weight = Annotated[float, Field(ge=0, le=1e6)]
Seconds = Annotated[float, Field(ge=3, le=1e6)]


class Settings(Part):
    # The response.
    reach_mm: Positive = 32.0
    """The SD of the Gaussian by which a response fades from the middle of the probe. It is that
    of the simulator's median patch of cortex, and matters on probes over 60 mm wide."""
    typical_um: Positive = 0.1
    """The median of the prior on a response's size. This is the published one. Training raises it
    to the cohort's mean and never lowers it, since a prior on invisible responses finds nothing."""
    unmarked_weight: Weight = 1.0
    """How much a response that was found but not marked teaches about the patient's pattern."""

    # The stimuli. These are assumptions about an operation, not measurements.
    stimulus_every_s: Seconds = 200.0
    held_s: Seconds = 60.0
    """The mean time for which a long stimulus goes on, after its first 20 s."""
    fading_s: Seconds = 400.0
    """The mean time in which a response fades away with no visible end."""

    # The patient's noise. Shrinkage is given as seconds of imagined signal.
    memory_s: Seconds = 2500.0
    independent_s: Positive = 15.0
    """Imagined signal in which the inputs have nothing in common."""
    separable_s: Weight = 150.0
    """Imagined signal in which every input has the same autocorrelation."""
    unpredictable_s: Positive = 10.0
    """For each second of lag, imagined signal in which the past says nothing."""
    young_s: Weight = 100.0
    """A noise model that rests on `n` seconds has its variance multiplied by 1 + (this / n)^2."""
    spared_log_odds: float = 0.0
    """Above this, a response is likelier than not, and its seconds are not learnt as noise."""
    spared_z: Positive = 3.2
    """Nor is a window whose match to the response, doubted or not, is above this."""
    spared_power: Weight = 2.0
    """A spared window is still learnt, as if its squared match were this. Were it left out, noise
    that once passed for a response would do so for ever."""

    # Heavy tails.
    tail_degrees: Positive = 8.0
    """The degrees of freedom of the Student's t distribution by which each second is weighted."""
    winsorised_power: Positive = 4.0
    """Times the usual: beyond it, an innovation is winsorised before it enters later regressors."""

    # Rival causes.
    rival_um: Weight = 0.7
    """The prior SD of a change in the whole head, or of stray light expressed as haemoglobin."""
    rival_odds: Weight = 1.5
    """The prior odds of such a change, against none, in any one window."""
    stray_power: Positive = 1.55
    """Times the usual: the smoothed power outside the cortex's patterns at which doubt begins.
    With the next two, it keeps lamps, flicker and drugs to an alert in under one case in ten."""
    lasting_stray_power: Positive = 1.13
    """The same for that power's mean over half a minute, which shows slow flicker."""
    shock_power: Positive = 4.0
    """Times the usual: the power of a slow change, as after a drug, at which doubt begins."""

    # The limit.
    limit_prior_s: Seconds = 1200.0
    """Imagined signal from which the estimate of the patient's own tails starts."""
    first_tail_ratio: Positive = 3.5
    """How much commoner outliers are in that signal than the model's own limit allows for."""

    def as_record(self) -> Records:
        """As numba kernels take them."""
        return records(1, **{name: float(value) for name, value in self})
