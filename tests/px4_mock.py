"""Stands in for PX4's binary on the HIL link. $MOCK says how it misbehaves; it writes what it hears to heard.jsonl."""

import json
import os
import socket
import sys
import time

from pymavlink.dialects.v20 import common

sys.excepthook = lambda kind, error, _: print(error, file=sys.stderr)  # a traceback would be taken for ours
fault = os.environ.get("MOCK", "")
instance = int(sys.argv[sys.argv.index("-i") + 1]) if "-i" in sys.argv else 0
if fault == "never connects":
    time.sleep(600)
while True:
    try:
        link = socket.create_connection(("127.0.0.1", 4560 + instance))
        break
    except ConnectionRefusedError:
        time.sleep(0.01)
link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
mav = common.MAVLink(link.makefile("wb", buffering=0))
if fault != "never boots":
    print("WARN  [commander] one\nINFO  [commander] two\nERROR [sensors] three", flush=True)
    print("nexus: started" + ("" if fault == "keeps its log open" else "\nnexus: the log is closed"), flush=True)
with open("heard.jsonl", "w", buffering=1) as heard:
    while data := link.recv(4096):
        for message in mav.parse_buffer(data) or []:
            heard.write(json.dumps(message.to_dict()) + "\n")
            if message.get_type() != "HIL_SENSOR" or fault == "never boots":
                continue
            tick = message.time_usec // 4000
            if tick == 50 and fault == "exits":
                sys.exit("the last words")
            while tick == 50 and fault in ("chatters", "repeats itself"):
                if fault == "chatters":
                    mav.heartbeat_send(2, 12, 0, 0, 0)
                else:
                    mav.hil_actuator_controls_send(message.time_usec - 4000, [0] * 16, 129, 1)
                time.sleep(0.002)
            if tick == 50 and fault == "pauses":
                time.sleep(0.5)
            if (tick >= 50 and fault == "goes silent") or (tick == 50 and fault == "skips a tick"):
                continue
            if fault == "answers twice":
                mav.hil_actuator_controls_send(message.time_usec - 4000, [0.123] * 16, 129, 1)
            mav.hil_actuator_controls_send(message.time_usec, [0.6 + tick / 3001] * 4 + [-1 / tick] * 12, 129, 1)
