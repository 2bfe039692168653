"""What `make demo` runs: start the example endpoint, record 100 games over HTTP, verify them."""

import subprocess
import sys
from pathlib import Path

OUT = "runs/demo"


def pacbench(*arguments: str) -> int:
    print("$ pacbench", *arguments, flush=True)
    return subprocess.call([sys.executable, "-m", "pacbench", *arguments])


def main() -> int:
    command = [sys.executable, Path(__file__).with_name("endpoint.py"), "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as endpoint:
        try:
            url = endpoint.stdout.readline().split()[-1]
            return pacbench("record", url, "-o", OUT) or pacbench("verify", OUT)
        except KeyboardInterrupt:
            return 130
        finally:
            endpoint.terminate()


if __name__ == "__main__":
    sys.exit(main())
