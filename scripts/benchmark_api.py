"""`model=openai` against a plain loop over the SDK, on a loopback mock with 200 ms replies."""

import argparse
import os

import openai
from common import fit, prepare, say_machine, scratch, timed
from mock_openai import KEY, MockOpenAI, guess


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1000)
    rows = parser.parse_args().rows
    say_machine()
    with MockOpenAI(delay=0.2) as mock:
        os.environ.update(
            OPENAI_BASE_URL=mock.url, OPENAI_API_KEY=KEY, XDG_CACHE_HOME=str(scratch())
        )
        run = prepare("model=openai", f"data.rows={6 * rows}", f"data.max_test_rows={rows}")
        fit(run)
        inputs = run.context.test_inputs
        ours, predicted = timed(lambda: run.model.predict(inputs))
        again, _ = timed(lambda: run.model.predict(inputs))

        client, template = openai.OpenAI(), mock.answered[0]
        requests = [template | {"messages": chat} for chat in run.model._chats(inputs)]
        loop, _ = timed(lambda: [client.chat.completions.create(**each) for each in requests])
    in_order = predicted.prediction.tolist() == [guess(each) for each in requests]
    print(f"{rows:,} rows: {ours:.1f} s, or {again:.2f} s from the cache; the loop {loop:.1f} s")
    print(f"{loop / ours:.0f}x as fast; rows in order: {in_order}")


if __name__ == "__main__":
    main()
