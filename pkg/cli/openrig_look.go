package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gitrig/pkg/fault"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
)

// record is a JSON object of OpenRig's, which a caller may filter and cut down by its keys.
type record = map[string]any

// node describes a seat in OpenRig's words.
func (o *openRigApp) node(s rig.Seat) record {
	n := record{
		"rigId": o.Name, "rigName": o.Spec.Name, "nodeId": s.Name, "sessionName": o.Address(s.Name),
		"runtime": s.Provider.Runtime(), "logicalId": s.Name,
	}
	if m, listed := o.Spec.Member(s.Name); listed {
		maps.Copy(n, record{"logicalId": m.LogicalID(), "podId": m.Pod.ID, "podNamespace": m.Pod.ID, "memberId": m.ID, "runtime": m.Runtime})
	}
	return n
}

func (o *openRigApp) whoami() *cobra.Command {
	var session string
	cmd := o.verb("whoami", "Show this seat, its peers and its edges", cobra.NoArgs, func(*cobra.Command, []string) (err error) {
		name := o.caller.Name
		if session != "" {
			if name, err = o.Resolve(session); err != nil {
				return err
			}
		}
		if name == rig.Operator {
			return fault.Invalid.Errorf("this is not a seat: name one with --session")
		}
		self, err := o.Rig.Seat(name)
		if err != nil {
			return err
		}
		identity, peers, ends := o.node(self), []record{}, map[any]record{}
		for _, s := range o.Rig.Seats {
			n := o.node(s)
			if ends[n["logicalId"]] = (record{"logicalId": n["logicalId"], "sessionName": n["sessionName"]}); s.Name != name {
				peers = append(peers, n)
			}
		}
		outgoing, incoming, rows := []record{}, []record{}, [][]string{}
		for _, e := range o.Spec.AllEdges() {
			switch identity["logicalId"] {
			case e.From:
				outgoing = append(outgoing, record{"kind": e.Kind, "to": ends[e.To]})
			case e.To:
				incoming = append(incoming, record{"kind": e.Kind, "from": ends[e.From]})
			default:
				continue
			}
			rows = append(rows, []string{"Edge:", e.From, string(e.Kind), e.To})
		}
		result := record{"resolvedBy": "session_name", "identity": identity, "peers": peers, "edges": record{"outgoing": outgoing, "incoming": incoming}}
		return o.show(result, func() {
			all := [][]string{{"Rig:", o.Spec.Name}, append([]string{"You:"}, cells(identity, "logicalId", "sessionName", "runtime")...)}
			for _, peer := range peers {
				all = append(all, append([]string{"Peer:"}, cells(peer, "logicalId", "sessionName", "runtime")...))
			}
			o.table(append(all, rows...))
		})
	})
	cmd.Flags().StringVar(&session, "session", "", "show this `seat` instead")
	return accept(cmd, "full", "verbose")
}

// cells returns values as text. A key may lead into an object, as agentActivity.state does.
func cells(r record, keys ...string) []string {
	var values []string
	for _, key := range keys {
		outer, inner, nested := strings.Cut(key, ".")
		if below, ok := r[outer].(record); nested && ok {
			values = append(values, cells(below, inner)...)
		} else {
			values = append(values, fmt.Sprint(r[key]))
		}
	}
	return values
}

// nodeStatus adds a seat's state to its node.
func (o *openRigApp) nodeStatus(row rig.Seat, s seat.Status) record {
	session, startup, activity, kind := "running", "ready", "unknown", "agent"
	switch s.State {
	case provider.Idle:
		activity = "idle"
	case provider.Busy:
		activity = "running"
	case provider.Starting:
		startup = "pending"
	case provider.Asking, provider.LoggedOut, provider.Limited:
		startup, activity = "attention_required", "needs_input"
	case provider.Dead:
		session, startup = "exited", "failed"
	case provider.Stopped:
		session, startup = "detached", "pending"
	}
	if row.Provider == rig.Shell {
		kind = "infrastructure"
	}
	n := o.node(row)
	maps.Copy(n, record{
		"canonicalSessionName": n["sessionName"], "nodeKind": kind, "sessionStatus": session, "startupStatus": startup,
		"agentActivity": record{"state": activity, "reason": s.Reason}, "ticket": s.Ticket,
	})
	return n
}

func (o *openRigApp) ps() *cobra.Command {
	var nodes bool
	var rigName, filter string
	var fields []string
	cmd := o.verb("ps", "Show the rig, or its seats", cobra.NoArgs, func(*cobra.Command, []string) error {
		view, err := o.ledger.View()
		if err != nil {
			return err
		}
		overview, err := seat.Survey(o.ledger.Home, o.Rig, view)
		if err != nil {
			return err
		}
		if err := o.checkRig(rigName); err != nil {
			return err
		}
		rows, running := []record{}, 0
		for i, s := range overview.Seats {
			if rows = append(rows, o.nodeStatus(o.Rig.Seats[i], s)); rows[i]["sessionStatus"] == "running" {
				running++
			}
		}
		columns := []string{"logicalId", "canonicalSessionName", "runtime", "sessionStatus", "agentActivity.state", "ticket"}
		if !nodes {
			status := "partial"
			switch running {
			case 0:
				status = "stopped"
			case len(rows):
				status = "running"
			}
			rows = []record{{"rigId": o.Name, "name": o.Spec.Name, "rigName": o.Spec.Name, "nodeCount": len(rows), "runningCount": running, "status": status}}
			columns = []string{"name", "nodeCount", "runningCount", "status"}
		}
		return o.showRecords(rows, columns, fields, filter)
	})
	cmd.Flags().BoolVar(&nodes, "nodes", false, "a row for each seat")
	cmd.Flags().StringVar(&rigName, "rig", "", "this `rig`")
	cmd.Flags().StringVar(&filter, "filter", "", "only the rows with `KEY=VALUE`")
	cmd.Flags().StringSliceVar(&fields, "fields", nil, "only these `keys`")
	return accept(cmd, "all-rigs,A", "full")
}

func (o *openRigApp) showRecords(rows []record, columns, fields []string, filter string) error {
	key, wanted, _ := strings.Cut(filter, "=")
	for _, field := range append([]string{key}, fields...) {
		if outer, _, _ := strings.Cut(field, "."); field != "" && len(rows) > 0 && rows[0][outer] == nil {
			return fault.Invalid.Errorf("there is no key %q: use one of %s", field, strings.Join(slices.Sorted(maps.Keys(rows[0])), ", "))
		}
	}
	rows = slices.DeleteFunc(rows, func(r record) bool { return filter != "" && cells(r, key)[0] != wanted })
	if len(fields) > 0 {
		columns = fields
		for _, r := range rows {
			maps.DeleteFunc(r, func(key string, _ any) bool {
				return !slices.ContainsFunc(fields, func(field string) bool { return strings.HasPrefix(field+".", key+".") })
			})
		}
	}
	return o.show(rows, func() {
		table := [][]string{columns}
		for _, r := range rows {
			table = append(table, cells(r, columns...))
		}
		o.table(table)
	})
}
