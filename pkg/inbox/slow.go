package inbox

import tea "charm.land/bubbletea/v2"

// fetch does slow work beside the loop, and hands its result to use inside the loop.
func fetch[T any](m *model, work func() (T, error), use func(T, error) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		result, err := work()
		return then(func() tea.Cmd {
			m.generation++
			return use(result, err)
		})
	}
}

// act makes a change beside the loop, and says done once it is made.
func (m *model) act(done string, change func() error) tea.Cmd {
	return fetch(m, func() (string, error) { return done, change() }, m.report)
}

func (m *model) report(done string, err error) tea.Cmd {
	if m.reload(); err != nil {
		return m.fail(err)
	}
	return m.say(m.theme.good, "✓ %s", done)
}

// outcome is what came of slow work, once it has ended.
type outcome[T any] struct {
	value T
	err   error
	ended bool
	asked int // counts the requests, so that a late reply to an earlier one is dropped
}

// ask starts the work beside the loop, and goes on with next when its result is in.
func (o *outcome[T]) ask(m *model, work func() (T, error), next func() tea.Cmd) tea.Cmd {
	o.asked++
	this := o.asked
	return fetch(m, work, func(value T, err error) tea.Cmd {
		if this != o.asked {
			return nil
		}
		if o.value, o.err, o.ended = value, err, true; next != nil && err == nil {
			return next()
		}
		return nil
	})
}

// describe writes the value with show, or else why there is none.
func (o *outcome[T]) describe(d *document, show func(T)) {
	switch {
	case !o.ended:
		d.text(d.dim, "Loading…")
	case o.err != nil:
		d.text(d.bad, "✗ "+o.err.Error())
	default:
		show(o.value)
	}
}
