"""The program of a detached process that is a new interpreter."""

from rpatrig.runner.posix import detach

if __name__ == "__main__":
    detach.run_spawned()
