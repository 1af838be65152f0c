"""serve.py RIVAL: for each line of JSON, calls that function of RIVAL_cases.py, and answers with a line of JSON.

A failure is answered with an empty line.
"""

import importlib
import json
import os
import sys

answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)  # rivals print notices
sys.path.append(os.path.dirname(__file__))
cases = importlib.import_module(f"{sys.argv[1]}_cases")
for line in sys.stdin:
    case, *arguments = json.loads(line)
    try:
        answer = json.dumps(getattr(cases, case)(*arguments))
    except Exception:
        sys.excepthook(*sys.exc_info())
        answer = ""
    print(answer, file=answers, flush=True)
