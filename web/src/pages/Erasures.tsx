/** A person's identifiers live only in this page's memory and in POST bodies: never in an address or in storage. */
import { useRef, useState } from "react";
import { ask, change, type Got, type Posted } from "../api/client";
import { useGet } from "../api/hooks";
import { counted, day, number } from "../format";
import { Form, Input, Labelled } from "../parts/forms";
import { Badge, Card, Heading } from "../parts/layout";
import { Empty, Loaded } from "../parts/states";
import { Table, Two } from "../parts/Table";
import { go, Link, to } from "../router";

type Summary = Got<"/erasures">[number];
type Plan = Posted<"/erasures/plan">;
type Answers = Record<string, boolean>;

const STATES = {
  running: ["accent", "running"],
  held: ["warn", "waits for a decision"],
  watching: ["accent", "watching for late arrivals"],
  closed: ["good", "closed"],
  cancelled: ["plain", "cancelled"],
} as const;
const STATUSES = { complete: "good", scheduled: "accent", residual: "warn", incomplete: "warn" } as const;

export const State = ({ of }: { of: Summary }) => (
  <Badge tone={STATES[of.state][0]}>{STATES[of.state][1]}</Badge>
);
export const toneOf = (summary: Summary) => STATUSES[summary.status];

export function TargetName({ of }: { of: Plan["targets"][number] }) {
  return (
    <Two under={of.namespace}>
      <Link className="name" href={to("dataset", { id: of.dataset_id })}>
        {of.name}
      </Link>
    </Two>
  );
}

export function Erasures() {
  return (
    <>
      <Heading
        title="Erasure requests"
        about="Each removes a person from every dataset that lineage leads to, and proves it."
      >
        <Link className="button primary" href={to("erase")}>
          New request
        </Link>
      </Heading>
      <Loaded of={useGet("/erasures", {})}>
        {(requests) => (
          <Card title={counted(requests.length, "request")}>
            <Table
              rows={requests}
              empty={
                <Empty title="Nobody has been erased">
                  A new request shows its plan before it changes anything.
                </Empty>
              }
              columns={{
                Request: ({ id, reference }) => (
                  <Two under={reference}>
                    <Link className="name" href={to("erasure", { id })}>
                      {id}
                    </Link>
                  </Two>
                ),
                People: (one) => number(one.people),
                State: (one) => (
                  <Two under={one.tasks > 0 && `${counted(one.tasks, "task")} for owners`}>
                    <State of={one} />
                  </Two>
                ),
                Result: (one) => <Badge tone={toneOf(one)}>{one.status}</Badge>,
                Opened: (one) => day(one.opened_at),
                Deadline: (one) => (
                  <>
                    {day(one.deadline)} {one.overdue && <Badge tone="bad">overdue</Badge>}
                  </>
                ),
              }}
            />
          </Card>
        )}
      </Loaded>
    </>
  );
}

const choicesOf = (answers: Answers) => ({
  confirm: Object.keys(answers).filter((id) => answers[id]),
  reject: Object.keys(answers).filter((id) => !answers[id]),
});

function Targets({ plan }: { plan: Plan }) {
  return (
    <Table
      rows={plan.targets}
      right={["Rows"]}
      empty={<Empty title="No dataset holds this kind of identifier" />}
      columns={{
        Dataset: (target) => <TargetName of={target} />,
        Action: (target) => <Two under={target.unreachable ?? target.reason}>{target.action}</Two>,
        "Found by": (target) => target.keys.map((key) => key.field).join(", "),
        Rows: ({ rows }) => (rows === null ? "not counted" : number(rows)),
      }}
    />
  );
}

export function NewErasure() {
  const [planned, setPlanned] = useState<{ identifiers: string[]; answers: Answers; plan: Plan }>();
  // A plan that arrives after the identifiers were changed is somebody else's.
  const edits = useRef(0);
  async function preview(identifiers: string[], answers: Answers) {
    const asked = edits.current;
    const plan = await ask("/erasures/plan", { identifiers, choices: choicesOf(answers) });
    if (asked === edits.current) setPlanned({ identifiers, answers, plan });
    return undefined;
  }
  function forget() {
    edits.current++;
    setPlanned(undefined);
  }
  return (
    <>
      <Heading
        title="New erasure request"
        above={<Link href={to("erasures")}>Erasure requests</Link>}
        about="Nothing changes until you approve the plan."
      />
      <Card title="Who">
        <div className="padded">
          <Form
            submit="Show the plan"
            run={(typed) =>
              preview(
                (typed("people") ?? "")
                  .split("\n")
                  .map((line) => line.trim())
                  .filter(Boolean),
                {},
              )
            }
          >
            <Labelled
              label="Identifiers"
              hint="One person a line, as KIND=VALUE. They are kept only encrypted, and only until the request closes."
            >
              {(id) => (
                <textarea
                  id={id}
                  name="people"
                  rows={2}
                  required
                  autoComplete="off"
                  spellCheck={false}
                  placeholder="email=someone@example.com"
                  onChange={forget}
                />
              )}
            </Labelled>
          </Form>
        </div>
      </Card>
      {planned && (
        <Card
          title="The plan"
          aside={`${counted(planned.plan.rows, "row")} in ${counted(planned.plan.targets.length, "dataset")}`}
        >
          <Targets plan={planned.plan} />
          <div className="padded stack">
            {planned.plan.notes.map((note) => (
              <p key={note} className="note">
                {note}
              </p>
            ))}
            {planned.plan.readers.length > 0 && (
              <p className="note">
                These read the data, and may have kept some: {planned.plan.readers.join(", ")}.
              </p>
            )}
            {planned.plan.doubts.map(({ id, question }) => (
              <div key={id} className="note warn actions" role="group" aria-label={question}>
                <span className="grows">{question}</span>
                {[false, true].map((yes) => (
                  <Form
                    key={String(yes)}
                    submit={yes ? "Yes" : "No"}
                    run={() => preview(planned.identifiers, { ...planned.answers, [id]: yes })}
                  />
                ))}
              </div>
            ))}
            <Form
              danger
              submit={`Erase ${counted(planned.plan.people, "person", "people")}`}
              disabled={planned.plan.doubts.length > 0}
              run={async (typed) => {
                const { identifiers, answers } = planned;
                const { request, plan } = await change("/erasures", {
                  identifiers,
                  choices: choicesOf(answers),
                  plan: planned.plan.digest,
                  reference: typed("reference"),
                });
                if (request) go(to("erasure", { id: request }));
                else setPlanned({ ...planned, plan });
                return request ? "The erasure has begun." : "The plan has a new question.";
              }}
            >
              <Input
                name="reference"
                label="Reference"
                hint="Your ticket's number. It is kept, so it must not name the person."
                required
                maxLength={200}
              />
              <label>
                <input type="checkbox" required /> I approve this plan, and know that it cannot be undone.
              </label>
            </Form>
          </div>
        </Card>
      )}
    </>
  );
}
