import Link from 'next/link';
import { save } from './actions';
import { Buttons } from './Buttons';

export default function Home() {
  return (
    <main>
      <h1>Heading 0</h1>
      <Buttons />
      <form action={save}>
        <label>Title <input name="title" /></label>
        <button>Save</button>
      </form>
      <Link href="/broken">Broken</Link>
    </main>
  );
}
