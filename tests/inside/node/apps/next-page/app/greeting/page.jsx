'use client';

function Greeting() {
  return <p>Welcome, {typeof window === 'undefined' ? 'guest' : 'friend'}</p>;
}

export default function Page() {
  return <Greeting />;
}
