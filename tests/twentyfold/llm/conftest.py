import os

# Opt-in, so without its two variables the test is left out and not reported as skipped.
_wanted = os.environ.get("TWENTYFOLD_LLAMA_SERVER") or os.environ.get("TWENTYFOLD_LLAMA_GGUF")
collect_ignore = [] if _wanted else ["test_llama_cpp.py"]
