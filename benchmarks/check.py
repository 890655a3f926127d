"""How much `fovtui check` learns in its time, with short replies.

python benchmarks/check.py MODEL [--minutes M]
"""

import argparse
import time

from fovtui.options import CheckOptions, ModelOptions
from fovtui.protocols.check.procedure import check
from fovtui.searchers.base import Origin
from fovtui.text import with_flags

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--minutes", type=float, default=3)
    arguments, start, facts = parser.parse_args(), time.monotonic(), {}
    origin = Origin(arguments.model, ModelOptions(max_tokens=32))
    for finding in check(origin, CheckOptions(minutes=arguments.minutes)):
        facts[finding.topic] = finding.facts
        print(
            f"{time.monotonic() - start:4.0f} s  {finding.topic}: {with_flags(' | '.join(finding.lines))}", flush=True
        )
    print(f"\n{facts['existence']['accuracy']['n'] + facts['localization']['n']} answers")
