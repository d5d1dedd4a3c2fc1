"""What a piece of work cost."""

from pydantic import BaseModel


class GpuCost(BaseModel):
    """A figure that could not be read is None, with its reason under its name in `missing`."""

    allocator_peak_mib: float | None = None
    nvml_peak_mib: float | None = None
    utilisation_percent: float | None = None
    energy_joules: float | None = None
    missing: dict[str, str] = {}


class Cost(BaseModel):
    seconds: float
    documents: int
    documents_per_second: float
    peak_rss_mib: float
    gpu: GpuCost
    hardware: str
