# A campaign that needs no key: three scripted agents on the bundled suite.
# `twentyfold run` runs it. Run again, it continues or does nothing.
campaign: first-look # a new name means fresh trials
repeats: 20
concurrency: 64

suite:
  path: builtin
  # For ThinkingBox-Bench, from your own checkout:
  # path: ../thinkingbox-data
  # release: thinkingbox-bench-v1.0
  # python: ../servers/bin/python
  # tasks: ["*ST003_006"]

models:
  # Scripted agents cost nothing. With a price, they show an estimate from the real prompt sizes.
  reference: {scripted: reference, price: openai/gpt-5.4}
  careless: {scripted: careless, price: openai/gpt-5.4-mini}
  idle: {scripted: idle, price: openai/gpt-5.4-mini}
  # gpt-5.4:
  #   api: responses # chat | responses | anthropic
  #   base_url: https://api.openai.com/v1
  #   model: gpt-5.4
  #   api_key_env: OPENAI_API_KEY # the key itself goes in the environment or in .env
  #   preset: published
  #   price: openai/gpt-5.4

# A real agent needs a model as its user. Give `user` and `judge` the keys of a model above.
user: scripted
judge: none
# budget_usd: 50

# For `twentyfold nightly`: run only the trials that it takes to show, or rule out, a drop.
# nightly:
#   detect_drop: 0.03 # 3 points of pass@1
