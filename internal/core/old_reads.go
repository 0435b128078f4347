package core

// Query answers a query for this set alone.
func (s *Set) Query(q Query) Stat {
	r := s.prepare(&q)
	r.scan(s.base.clock())
	r.finish()
	return r.Stat
}
