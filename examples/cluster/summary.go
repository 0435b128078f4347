package main

import "time"

// summary is the cluster at one moment, as a master would load it from its
// coordination service. Memory is in MB, and CPU is 100 for each core.
type summary struct {
	nimbuses    []nimbus
	supervisors []supervisor
	topologies  []topology
}

type nimbus struct {
	host   string
	leader bool
	uptime int64
}

type supervisor struct {
	host, id                                     string
	uptime, slots, usedSlots                     int64
	mem, cpu, usedMem, usedCPU, fragMem, fragCPU float64
}

type topology struct {
	name                                        string
	uptime, tasks, executors, workers, replicas int64
	requested, assigned                         resources
}

type resources struct{ onHeap, offHeap, cpu float64 }

// summarise makes up a summary that agrees with the tasks.
func (s *simulation) summarise() summary {
	up := int64(time.Since(s.began).Seconds())
	c := summary{
		nimbuses: []nimbus{{"nimbus-1", true, up}, {"nimbus-2", false, up + 7200}},
		supervisors: []supervisor{
			{host: "10.0.0.5", id: "5bbd576d-218c-4365-ac5e-865b1f6e9b29", uptime: up + 86400, usedSlots: 2, usedMem: 1664, usedCPU: 30},
			{host: "10.0.0.6", id: "8f1c02aa-6d0e-4b57-9a31-c47be2d90f14", uptime: up + 3600, usedSlots: 1, usedMem: 832, usedCPU: 20},
			{host: "10.0.0.7", id: "d27e94b3-0c5f-48e2-b6a8-1f93a7c5e860", uptime: up + 60},
		},
		topologies: []topology{
			{"word-count", up, 3, 3, 2, 2, resources{1536, 0, 30}, resources{1536, 128, 30}},
			{"audit", up, 2, 2, 1, 2, resources{768, 0, 20}, resources{768, 64, 20}},
		},
	}
	for i := range c.supervisors {
		v := &c.supervisors[i]
		v.slots, v.mem, v.cpu = 4, 3072, 400
		// What is left is fragmented once it is too little for two more workers.
		if v.mem-v.usedMem < 2*832 {
			v.fragMem, v.fragCPU = v.mem-v.usedMem, v.cpu-v.usedCPU
		}
	}
	if s.during(supervisorAway) {
		c.supervisors = c.supervisors[:2]
	}
	return c
}

func sum[T any, N int64 | float64](all []T, of func(T) N) (total N) {
	for _, one := range all {
		total += of(one)
	}
	return total
}
