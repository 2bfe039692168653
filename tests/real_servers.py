"""Real model servers on loopback, each with SmolLM2-135M. `make test-servers` installs them."""

import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import yaml
from playing import ROOT

HOME = ROOT / "build" / "servers"
GGUF = HOME / "smollm2.gguf"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROXY_KEY = "sk-only-for-this-test-0123456789"


class RealServer:
    """`{port}` in the command or the variables stands for a free port."""

    def __init__(self, command, health, **variables):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.variables = os.environ | {
            name: str(value).format(port=self.port) for name, value in variables.items()
        }
        self._command = [str(word).format(port=self.port) for word in command]
        self._health = self.url + health
        self._log = Path(f"server-{self.port}.log").absolute()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self._command, env=self.variables, stdout=log, stderr=log, start_new_session=True
            )
        for _ in range(1500):
            if self._process.poll() is not None:
                break
            with suppress(OSError), urllib.request.urlopen(self._health, timeout=5):
                return
            time.sleep(0.2)
        self.kill()
        raise AssertionError(f"{self._command[0]} did not start:\n{self._log.read_text()[-3000:]}")

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


def llama_cpp(*flags):
    program = HOME / "llama.cpp/bin/llama-server"
    own = ("--alias", "smol", "--port", "{port}", "-c", 4096, "-np", 1)
    return RealServer([program, "-m", GGUF, *own, *flags], "/health")


def ollama(context_tokens):
    return RealServer(
        [HOME / "ollama/bin/ollama", "serve"],
        "/api/version",
        HOME=Path.cwd(),
        OLLAMA_HOST="127.0.0.1:{port}",
        OLLAMA_CONTEXT_LENGTH=context_tokens,
        OLLAMA_NO_CLOUD=1,
    )


def give_ollama_the_model(server):
    Path("Modelfile").write_text(f"FROM {GGUF}\n")
    command = [HOME / "ollama/bin/ollama", "create", "smol"]
    subprocess.run(command, env=server.variables, check=True, capture_output=True)


def litellm(upstream, **limits_by_model):
    """Each model is the upstream one under its own limits, at a cent for a thousand tokens."""
    model = {"model": "openai/smol", "api_base": f"{upstream.url}/v1", "api_key": "none"}
    model |= {"input_cost_per_token": 1e-5, "output_cost_per_token": 1e-5}
    config = {
        "model_list": [
            {"model_name": name, "litellm_params": model | limits}
            for name, limits in limits_by_model.items()
        ],
        "router_settings": {
            "optional_pre_call_checks": ["enforce_model_rate_limits"],
            "num_retries": 0,
        },
        "general_settings": {"master_key": PROXY_KEY},
    }
    Path("litellm.yaml").write_text(yaml.safe_dump(config))
    flags = ("--config", "litellm.yaml", "--host", "127.0.0.1", "--port", "{port}")
    return RealServer(
        [HOME / "litellm/bin/litellm", *flags],
        "/health/liveliness",
        LITELLM_LOCAL_MODEL_COST_MAP="True",
        LITELLM_TELEMETRY="False",
    )


def transformers_serve():
    program = Path(sys.executable).with_name("transformers")
    flags = ("--host", "127.0.0.1", "--port", "{port}", "--dtype", "float32")
    return RealServer([program, "serve", MODEL, *flags], "/health")
