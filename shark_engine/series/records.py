"""What a series keeps of its findings, its fields and its jobs. It is stored as `records.json`."""

from pydantic import BaseModel

from shark_engine.result import Compared, Evidence, EvidenceKind, Rule, Silence
from shark_engine.series.counting.fields import Field
from shark_engine.spec import Condition
from shark_engine.transform.branches import branches_of

#: A finding that nobody judges is listed in so many jobs. Then the series learns it as ordinary.
MOST_LISTINGS = 5


class Trigger(BaseModel):
    """A condition whose rows belong to a finding, in any job that has enough of them."""

    kind: EvidenceKind
    where: Condition
    keys: list[int] = []  # of its items, if it was found by counting
    least_rows: int = 1


class Detail(BaseModel):
    """A clause of a finding's summary, which is kept only while its rows still have the item."""

    text: str
    field: str
    key: int
    least_share: float


class Finding(BaseModel):
    headline: str  # its summary without the details
    details: list[Detail] = []
    score: float
    evidence: list[Evidence]
    triggers: list[Trigger]  # none if no condition describes it, so that only its sample finds it again
    listings: int = 0  # the jobs that have listed it
    last_job: int  # the number of the last that had it

    @property
    def distant_condition(self) -> Condition:
        """The condition of its distant evidence, which no row meets if it has none."""
        distant = [trigger.where for trigger in self.triggers if trigger.kind == "distant"]
        return [branch for where in distant for branch in branches_of(where)]


class FieldRecord(BaseModel):
    field: Field | None  # None for a pair
    jobs: int  # of the remembered ones, how many have had it
    last_job: int


class JobRecord(BaseModel):
    """What is needed to give the same rows the same findings again."""

    id: str
    digest: int
    ranks: dict[str, int] = {}  # of the groups that it found, in taking rows
    recurring: list[str] = []
    seen_before: list[str] = []  # its findings that an earlier job had listed
    omitted: list[str] = []
    omitted_count: int = 0
    silences: list[Silence] = []
    compared: Compared


class Records(BaseModel):
    findings: dict[str, Finding] = {}
    rules: dict[str, Rule] = {}  # of the clusters and findings, by key
    fields: dict[str, FieldRecord] = {}  # by name
    paired: list[str] = []
    steady: list[str] = []  # the fields that bound benign verdicts when the series last expired
    jobs: list[JobRecord] = []  # oldest first

    @property
    def single_fields(self) -> dict[str, Field]:
        return {name: record.field for name, record in self.fields.items() if record.field}
