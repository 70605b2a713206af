campaign: stored
judge:
  api: chat
  base_url: http://127.0.0.1:46757/v1
  model: judge
  price:
    cache_read: 0.2
    cache_write: 2.5
    input: 2
    output: 10
  retry:
    first_wait: 0.002
    max_attempts: 20
    max_wait: 0.02
models:
  m:
    api: chat
    base_url: http://127.0.0.1:46757/v1
    model: agent
    price:
      cache_read: 0.2
      cache_write: 2.5
      input: 2
      output: 10
    retry:
      first_wait: 0.002
      max_attempts: 20
      max_wait: 0.02
repeats: 2
suite:
  path: suite
user:
  api: chat
  base_url: http://127.0.0.1:46757/v1
  model: user
  price:
    cache_read: 0.2
    cache_write: 2.5
    input: 2
    output: 10
  retry:
    first_wait: 0.002
    max_attempts: 20
    max_wait: 0.02
