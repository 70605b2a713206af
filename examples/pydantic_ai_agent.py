"""An agent on Pydantic AI. It needs `pip install 'pydantic-ai-slim[mcp,openai]'`.

mine:
  command: python pydantic_ai_agent.py openai-chat:gpt-5.4
  pass_env: [OPENAI_API_KEY]
  price: openai/gpt-5.4
"""

import asyncio
import json
import sys

import httpx
from pydantic_ai import Agent, ModelResponse, UsageLimits
from pydantic_ai.mcp import MCPToolset


async def main(model: str) -> None:
    episode = json.load(sys.stdin)
    # A tool's error goes to the model as a result; by default a second one would end the run.
    tools = MCPToolset(episode["mcp_url"], tool_error_behavior="failed")
    agent = Agent(model, instructions=episode["system"], toolsets=[tools])
    no_limit = UsageLimits(request_limit=None)  # The episode has a step limit of its own.

    async with agent, httpx.AsyncClient(timeout=600) as http:

        async def post(url: str, body: dict) -> dict:
            return (await http.post(url, json=body)).raise_for_status().json()

        heard, history = {"reply": episode["opening"], "done": False}, []
        while not heard["done"]:
            turn = agent.iter(heard["reply"], message_history=history, usage_limits=no_limit)
            async with turn as run:
                async for node in run:
                    # Each request is reported at once, so that a crash loses no count.
                    if Agent.is_call_tools_node(node):
                        await post(episode["usage_url"], tokens(node.model_response))
            history = run.result.all_messages()
            heard = await post(episode["say_url"], {"content": run.result.output})


def tokens(response: ModelResponse) -> dict:
    """Pydantic AI's input tokens include the cached ones; Twentyfold's `input` does not."""
    usage = response.usage
    return {
        "input": usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens,
        "cache_read": usage.cache_read_tokens,
        "cache_write": usage.cache_write_tokens,
        "output": usage.output_tokens,
        "model": response.model_name,
    }


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
