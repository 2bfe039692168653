import click


@click.command()
@click.argument("function", metavar="FILE.py:FUNCTION")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8787, show_default=True)
@click.option("--chat", is_flag=True, help="It takes chat messages, and returns the written reply.")
@click.option("--agent", is_flag=True, help="It makes an agent for each game, for record --agent.")
def command(function: str, host: str, port: int, chat: bool, agent: bool) -> None:
    """Put a Python function behind HTTP, for `record` to ask.

    It takes the body of an `odds` request, and returns a direction or a dict of odds. It may also
    be named as MODULE:FUNCTION.
    """
    from pacbench.jobs.agents.served_agent import ServedAgent
    from pacbench.players.loading import load_function
    from pacbench.players.serving import on_messages, serve_forever

    loaded = load_function(function)
    plain = on_messages(loaded) if chat else loaded
    serve_forever(ServedAgent(loaded) if agent else plain, host, port, chat)
