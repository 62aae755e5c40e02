package sim

import (
	"slices"
	"time"
)

// Utilization returns what no meter shows: each node's demand over its capacity
// under theta, at time t and in the absence of noise, warm-ups and pauses. Above 1 the node cannot keep
// up. It returns nil if Apply or Observe would report theta, a Load or a Speed.
func (d *Dataflow) Utilization(t time.Duration, theta []float64) []float64 {
	if d.checkTheta(theta) != nil {
		return nil
	}
	demand, speed := d.truth(t, theta)
	for i := range demand {
		if n := &d.nodes[i]; demand[i] > 0 {
			capacity, _ := n.capacity(theta[i], n.partitions, speed[i])
			demand[i] /= capacity
		}
	}
	return demand
}

// Fewest returns the answer that a controller seeks: the fewest tasks of each
// node, up to maxTasks, that keep its Utilization at time t within 1. Where no
// count is enough it gives the one that carries most, and ok is false. Every Speed
// is given the last theta applied, or else one task for each node. It returns nil
// if Observe would report a Load or a Speed.
func (d *Dataflow) Fewest(t time.Duration, maxTasks int) (tasks []float64, ok bool) {
	tasks = slices.Repeat([]float64{1}, len(d.nodes))
	theta := d.theta
	if theta == nil {
		theta = tasks
	}
	demand, speed := d.truth(t, theta)
	if demand == nil {
		return nil, false
	}
	ok = true
	for i := range d.nodes {
		n := &d.nodes[i]
		most, _ := n.capacity(1, n.partitions, speed[i])
		for p := 2.0; p <= min(float64(maxTasks), maxWorkers) && most < demand[i]; p++ {
			if c, _ := n.capacity(p, n.partitions, speed[i]); c > most*(1+tolerance) {
				tasks[i], most = p, c
			}
		}
		ok = ok && most >= demand[i]
	}
	return tasks, ok
}

// truth returns each node's unthrottled input and its speed, or nil on a fault.
func (d *Dataflow) truth(t time.Duration, theta []float64) (demand, speed []float64) {
	demand, speed = make([]float64, len(d.nodes)), make([]float64, len(d.nodes))
	rates := make([]float64, len(d.nodes))
	if d.offer(t, rates) != nil || d.mean.propagate(rates, demand) != nil {
		return nil, nil
	}
	for i := range d.nodes {
		var err error
		if speed[i], err = d.nodes[i].Speed.at(t, theta); err != nil {
			return nil, nil
		}
	}
	return demand, speed
}
