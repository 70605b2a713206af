# `twentyfold run` runs these stages as a Prefect flow; `dvc repro` runs the same code.
# The small files in results/keys/ let each stage depend on its own pins only, and the report on
# every model.
stages:
  pin:
    cmd: twentyfold stage pin
    always_changed: true
    outs:
      - results/pins.json: {cache: false, persist: true}
      - results/rates.json: {cache: false, persist: true}
      - results/keys/pinned: {cache: false, persist: true}
  trials:
    foreach: ${models}
    do:
      cmd: twentyfold stage trials ${key}
      deps:
        - results/keys/pinned/trials-${key}.json
      outs:
        - results/${key}/trials.jsonl.zst
  judge:
    foreach: ${models}
    do:
      cmd: twentyfold stage judge ${key}
      deps:
        - results/keys/pinned/judge-${key}.json
        - results/${key}/trials.jsonl.zst
      outs:
        - results/${key}/verdicts.jsonl
        - results/${key}/errors.jsonl
        - results/${key}/judgements.jsonl
        - results/${key}/usage.jsonl
  price:
    foreach: ${models}
    do:
      cmd: twentyfold stage price ${key}
      deps:
        - results/keys/pinned/price-${key}.json
        - results/${key}/usage.jsonl
        - results/${key}/verdicts.jsonl
        - results/${key}/errors.jsonl
        - results/${key}/trials.jsonl.zst
      outs:
        - results/${key}/costs.jsonl
        - results/keys/priced/${key}.json: {cache: false}
  report:
    cmd: twentyfold stage report
    deps:
      - results/pins.json
      - results/keys/priced
    outs:
      - results/report
      - results/plots: {cache: false}
    metrics:
      - results/metrics.json: {cache: false}
plots:
  - pass@k:
      x: {results/plots/pass_at_k.csv: k}
      y: {results/plots/pass_at_k.csv: pass_at_k}
      template: results/plots/by_model.json
  - pass^k:
      x: {results/plots/pass_at_k.csv: k}
      y: {results/plots/pass_at_k.csv: pass_hat_k}
      template: results/plots/by_model.json
  - cost per success:
      x: {results/plots/cost.csv: cost_per_success_usd}
      y: {results/plots/cost.csv: pass_at_1}
      template: results/plots/by_model.json
  - cost per dependable task:
      x: {results/plots/cost.csv: cost_per_dependable_task_usd}
      y: {results/plots/cost.csv: observed_k_of_k}
      template: results/plots/by_model.json
