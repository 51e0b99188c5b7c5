// Package nomad runs gitrig's jobs on a Nomad cluster, and hosts seats there. Nomad places them, restarts them and
// moves them when a node is lost.
package nomad

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/nomad/api"

	"gitrig/pkg/fault"
	"gitrig/pkg/text"
)

// Client is a cluster's API.
type Client struct{ api *api.Client }

// clients has one for each address, as a server allows each caller only so many connections.
var clients sync.Map

// New returns the client for an address, which may be ${NOMAD_ADDR}. Its token, namespace, region and TLS settings are Nomad's usual variables.
func New(address string) (Client, error) {
	if known, ok := clients.Load(address); ok {
		return known.(Client), nil
	}
	config := api.DefaultConfig()
	if config.Address = os.ExpandEnv(address); config.Address == "" {
		return Client{}, fault.Invalid.Errorf("the address of Nomad comes from %s, which is not set: export it, or set nomad.address in gitrig.yaml", address)
	}
	client, err := connect(config)
	if err != nil {
		return Client{}, fault.Invalid.Errorf("the settings for Nomad at %s cannot be used: %w; check the NOMAD_ variables", address, err)
	}
	clients.Store(address, Client{api: client})
	return Client{api: client}, nil
}

// connections stays under the 100 that a server allows one caller by default. Past that, it has 10 ms to say 429,
// and over TLS the caller mostly sees a reset, an early end or "bad record MAC" instead.
const connections = 32

// connect keeps each connection that it opens. Nomad's own client keeps one for each core, so that a crowd of
// seats would shake hands for nearly every request, and a busy server would cut them off.
func connect(config *api.Config) (*api.Client, error) {
	if !strings.HasPrefix(config.Address, "unix:") {
		config.HttpClient = &http.Client{Transport: &http.Transport{
			MaxConnsPerHost: connections, MaxIdleConnsPerHost: connections, IdleConnTimeout: time.Minute,
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{}, TLSHandshakeTimeout: requestPatience,
		}}
		if err := api.ConfigureTLS(config.HttpClient, config.TLSConfig); err != nil {
			return nil, err
		}
	}
	return api.NewClient(config)
}

// Job is one command for a node to run.
type Job struct {
	ID string
	// Batch jobs run once, and are never tried again. Others are kept running.
	Batch   bool
	Command []string
	// Secret is given to the command in the file SecretFile of its secrets directory, in base64.
	Secret      []byte
	Datacenters []string
	CPU, Memory int
}

// SecretFile is the name under which a job finds its Secret.
const SecretFile = "pass"

const (
	taskName = "gitrig"
	// stopPatience is the time that a job has to save its work. It is the most that a client allows by default.
	stopPatience    = 30 * time.Second
	requestPatience = 20 * time.Second
	poll            = 250 * time.Millisecond
)

func (j Job) spec() *api.Job {
	group := &api.TaskGroup{
		Name:             new(taskName),
		RestartPolicy:    &api.RestartPolicy{Attempts: new(0), Mode: new("fail")},
		ReschedulePolicy: &api.ReschedulePolicy{Attempts: new(0), Unlimited: new(false)},
		EphemeralDisk:    &api.EphemeralDisk{SizeMB: new(10)},
		Tasks: []*api.Task{{
			Name: taskName, Driver: "raw_exec", KillTimeout: new(stopPatience), KillSignal: "SIGTERM",
			Config:    map[string]any{"command": j.Command[0], "args": j.Command[1:]},
			Resources: &api.Resources{CPU: &j.CPU, MemoryMB: &j.Memory},
			LogConfig: &api.LogConfig{MaxFiles: new(1), MaxFileSizeMB: new(2)},
			Templates: []*api.Template{{DestPath: new("secrets/" + SecretFile), EmbeddedTmpl: new(base64.StdEncoding.EncodeToString(j.Secret)), Perms: new("0600")}},
		}},
	}
	kind := api.JobTypeBatch
	if !j.Batch {
		kind = api.JobTypeService
		group.Update = &api.UpdateStrategy{MaxParallel: new(0)}
		group.ReschedulePolicy = &api.ReschedulePolicy{Unlimited: new(true), Delay: new(5 * time.Second), DelayFunction: new("exponential"), MaxDelay: new(time.Minute)}
	}
	return &api.Job{ID: &j.ID, Name: &j.ID, Type: &kind, Datacenters: j.Datacenters, TaskGroups: []*api.TaskGroup{group}}
}

// ask makes one request within a time limit, and names the cluster in its error.
func ask[T, M any](ctx context.Context, c Client, request func(*api.QueryOptions) (T, M, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, requestPatience)
	defer cancel()
	result, _, err := request(new(api.QueryOptions).WithContext(ctx))
	if err != nil {
		err = fmt.Errorf("asking Nomad at %s (check nomad.address in gitrig.yaml, and NOMAD_TOKEN): %w", c.api.Address(), err)
	}
	return result, err
}

func writing(q *api.QueryOptions) *api.WriteOptions {
	return new(api.WriteOptions).WithContext(q.Context())
}

func notFound(err error) bool {
	response, ok := errors.AsType[api.UnexpectedResponseError](err)
	return ok && response.StatusCode() == http.StatusNotFound
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// Submit registers a job, which changes nothing if Nomad already has the same, and returns once it has been placed.
// A job for which no node has room is an error of kind NotYet, and stays registered.
func (c Client) Submit(ctx context.Context, job Job) error {
	// Nomad would still act on a request that was cut off, perhaps after the caller has withdrawn the job.
	registered, err := ask(context.WithoutCancel(ctx), c, func(q *api.QueryOptions) (*api.JobRegisterResponse, *api.WriteMeta, error) {
		return c.api.Jobs().Register(job.spec(), writing(q))
	})
	for ; err == nil; err = pause(ctx, poll/5) {
		evaluation, err := ask(ctx, c, func(q *api.QueryOptions) (*api.Evaluation, *api.QueryMeta, error) {
			return c.api.Evaluations().Info(registered.EvalID, q)
		})
		if err != nil {
			return err
		}
		if failed := evaluation.FailedTGAllocs[taskName]; failed != nil {
			lacks := slices.Concat(slices.Sorted(maps.Keys(failed.DimensionExhausted)), slices.Sorted(maps.Keys(failed.ConstraintFiltered)))
			return fault.NotYet.Errorf("no Nomad node can take the job (%s): add a node with raw_exec enabled, or lower nomad.cpu and nomad.memory in gitrig.yaml",
				cmp.Or(strings.Join(lacks, ", "), "none is ready in its datacenters"))
		}
		if evaluation.Status != api.EvalStatusPending {
			return nil
		}
	}
	return err
}

// Allocation is one placing of a job on a node.
type Allocation struct {
	ID, Job      string
	NodeID, Node string
	// Running is set once its command has started. Over is set once it has ended, is to end, or its node is lost.
	Running, Over bool
	lastEvent     string
}

func allocationOf(stub *api.AllocationListStub) Allocation {
	a := Allocation{ID: stub.ID, Job: stub.JobID, NodeID: stub.NodeID, Node: stub.NodeName, lastEvent: cmp.Or(stub.DesiredDescription, stub.ClientStatus)}
	a.Over = stub.DesiredStatus != api.AllocDesiredStatusRun || !underWay(stub.ClientStatus)
	a.Running = !a.Over && stub.ClientStatus == api.AllocClientStatusRunning
	if state := stub.TaskStates[taskName]; state != nil {
		for _, event := range state.Events {
			if event.Type == api.TaskDriverFailure || event.Type == api.TaskSetupFailure || event.Type == api.TaskTerminated {
				a.lastEvent = event.DisplayMessage
			}
		}
	}
	return a
}

func underWay(status string) bool {
	return status == api.AllocClientStatusPending || status == api.AllocClientStatusRunning
}

// Current returns a job's newest allocation. It has no ID if there is none yet.
func (c Client) Current(ctx context.Context, job string) (Allocation, error) {
	all, err := ask(ctx, c, func(q *api.QueryOptions) ([]*api.AllocationListStub, *api.QueryMeta, error) {
		return c.api.Jobs().Allocations(job, false, q)
	})
	if len(all) == 0 {
		return Allocation{}, err
	}
	return allocationOf(slices.MaxFunc(all, func(a, b *api.AllocationListStub) int { return cmp.Compare(a.CreateIndex, b.CreateIndex) })), nil
}

// Obituary says why an allocation is over, with the end of what its command wrote if the node still answers.
func (c Client) Obituary(ctx context.Context, a Allocation) error {
	why := a.lastEvent
	_, _ = ask(ctx, c, func(q *api.QueryOptions) (any, any, error) {
		log, err := c.api.AllocFS().Cat(&api.Allocation{ID: a.ID, NodeID: a.NodeID}, "alloc/logs/"+taskName+".stderr.0", q)
		if err == nil {
			defer log.Close()
			written, _ := io.ReadAll(log)
			why = cmp.Or(text.Tail(strings.TrimSpace(string(written)), 2), why)
		}
		return nil, nil, err
	})
	return fmt.Errorf("its job on node %s has ended: %s", a.Node, text.Clip(text.Line(why), 500))
}

// Withdraw removes a job. One that is already gone is no error.
func (c Client) Withdraw(ctx context.Context, job string) error {
	_, err := ask(ctx, c, func(q *api.QueryOptions) (string, *api.WriteMeta, error) {
		return c.api.Jobs().Deregister(job, true, writing(q))
	})
	if notFound(err) {
		return nil
	}
	return err
}

// stop is Withdraw that gives the job's command the time to end.
func (c Client) stop(ctx context.Context, job string) error {
	last, err := c.Current(ctx, job)
	if err == nil {
		err = c.Withdraw(ctx, job)
	}
	for deadline := time.Now().Add(stopPatience); err == nil && last.ID != "" && time.Now().Before(deadline); err = pause(ctx, poll) {
		now, err := ask(ctx, c, func(q *api.QueryOptions) (*api.Allocation, *api.QueryMeta, error) {
			return c.api.Allocations().Info(last.ID, q)
		})
		if err != nil || !underWay(now.ClientStatus) {
			break
		}
	}
	return err
}

func (c Client) jobs(ctx context.Context, prefix string) (ids []string, err error) {
	all, err := ask(ctx, c, func(q *api.QueryOptions) ([]*api.JobListStub, *api.QueryMeta, error) {
		q.Prefix = prefix
		return c.api.Jobs().List(q)
	})
	for _, job := range all {
		ids = append(ids, job.ID)
	}
	return ids, err
}
