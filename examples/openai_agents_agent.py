"""An agent on the OpenAI Agents SDK, as a function. It needs `pip install openai-agents`.

mine:
  function: openai_agents_agent:play
  arguments: {model: gpt-5.4}
  pass_env: [OPENAI_API_KEY]
  price: openai/gpt-5.4
"""

from agents import Agent, FunctionTool, RunConfig, RunHooks, Runner

from twentyfold import AgentEpisode, Tool


async def play(episode: AgentEpisode, model: str) -> None:
    def as_function(tool: Tool) -> FunctionTool:
        async def call(context, arguments: str) -> str:
            return await episode.call(tool.name, arguments)

        return FunctionTool(
            tool.name, tool.description, tool.parameters, call, strict_json_schema=False
        )

    class Meter(RunHooks):
        async def on_llm_end(self, context, agent, response) -> None:
            # The SDK's input tokens include the cached ones; Twentyfold's `input` does not.
            usage, details = response.usage, response.usage.input_tokens_details
            await episode.report_usage(
                input=usage.input_tokens - details.cached_tokens - details.cache_write_tokens,
                cache_read=details.cached_tokens,
                cache_write=details.cache_write_tokens,
                # The SDK gives zeros for a reply that came without usage.
                output=usage.output_tokens if usage.total_tokens else None,
            )

    tools = [as_function(tool) for tool in episode.tools]
    agent = Agent("support", instructions="\n\n".join(episode.system), model=model, tools=tools)
    config = RunConfig(tracing_disabled=True)
    heard, history = episode.opening, []
    while heard is not None:
        history.append({"role": "user", "content": heard})
        # The episode has a step limit of its own.
        turn = await Runner.run(agent, history, max_turns=None, hooks=Meter(), run_config=config)
        history = turn.to_input_list()
        heard = await episode.say(turn.final_output)
