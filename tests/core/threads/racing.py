"""Runs jobs in threads that start together. Each job gets a seeded source of choices."""

import random
import sys
import threading

# With the GIL, threads seldom meet inside an operation, so more rounds would find nothing more.
ROUNDS = 400 if getattr(sys, "_is_gil_enabled", lambda: True)() else 20_000


def together(*jobs, seed=0):
    """Give the jobs' results, or raise the first failure."""
    results, failures, start = [None] * len(jobs), [], threading.Barrier(len(jobs))

    def run(index):
        choices = random.Random(f"{seed} {index}")
        start.wait()
        try:
            results[index] = jobs[index](choices)
        except BaseException as error:
            failures.append(error)

    sys.setswitchinterval(1e-5)
    threads = [threading.Thread(target=run, args=(index,)) for index in range(len(jobs))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if failures:
        raise failures[0]
    return results


def at_random(*actions, allowed=(), rounds=ROUNDS):
    """A job that takes one of the actions in each round. They may raise what is `allowed`."""

    def job(choices):
        for _ in range(rounds):
            try:
                choices.choice(actions)()
            except allowed:
                continue

    return job
