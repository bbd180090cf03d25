// One widget of each package, chosen by the URL's fragment. Each writes what the app is given to `window.got`.

import { DndContext, PointerSensor, useDraggable, useDroppable, useSensor } from '@dnd-kit/core';
import { Autocomplete, MenuItem, Slider, TextField } from '@mui/material';
import { DatePicker, LocalizationProvider } from '@mui/x-date-pickers';
import { AdapterDayjs } from '@mui/x-date-pickers/AdapterDayjs';
import * as RadixSelect from '@radix-ui/react-select';
import * as RadixSlider from '@radix-ui/react-slider';
import { Select as AntSelect, Slider as AntSlider } from 'antd';
import { useState, useTransition } from 'react';
import { createRoot } from 'react-dom/client';
import Select from 'react-select';
import AsyncSelect from 'react-select/async';

const FRUITS = ['Apple', 'Banana', 'Cherry', 'Cherry plum', ...Array.from({ length: 60 }, (_, n) => `Seedling ${n}`)];
const options = FRUITS.map((label) => ({ label, value: label }));
const got = (value) => (window.got = value);
const search = (text) => new Promise((resolve) => setTimeout(resolve, 400, options.filter(({ label }) => label.includes(text))));

function Card() {
  const { attributes, listeners, setNodeRef, transform } = useDraggable({ id: 'card' });
  const zone = useDroppable({ id: 'done' });
  return (
    <>
      <button ref={setNodeRef} {...attributes} {...listeners} style={{ translate: `${transform?.x ?? 0}px ${transform?.y ?? 0}px` }}>Card</button>
      <section ref={zone.setNodeRef} aria-label="Done" style={{ height: 80, marginTop: 80 }}>Done</section>
    </>
  );
}

function Slow() {
  for (const end = performance.now() + 4; performance.now() < end; );
  return null;
}

const WIDGETS = {
  ReactSelect: () => <Select aria-label="Fruit" options={options} onChange={({ value }) => got(value)} />,
  ReactSelectPlain: () => <Select aria-label="Fruit" isSearchable={false} options={options} onChange={({ value }) => got(value)} />,
  ReactSelectAsync: () => <AsyncSelect aria-label="Fruit" loadOptions={search} onChange={({ value }) => got(value)} />,
  MuiSelect: () => (
    <TextField select fullWidth label="Fruit" defaultValue="" onChange={({ target }) => got(target.value)}>
      {FRUITS.map((fruit) => <MenuItem key={fruit} value={fruit}>{fruit}</MenuItem>)}
    </TextField>
  ),
  MuiAutocomplete: () => <Autocomplete options={FRUITS} onChange={(_, value) => got(value)} renderInput={(props) => <TextField {...props} label="Fruit" />} />,
  MuiSeveral: () => (
    <TextField select fullWidth label="Fruit" defaultValue={['Apple']} slotProps={{ select: { multiple: true } }} onChange={({ target }) => got(target.value)}>
      {FRUITS.map((fruit) => <MenuItem key={fruit} value={fruit}>{fruit}</MenuItem>)}
    </TextField>
  ),
  AntSeveral: () => <AntSelect aria-label="Fruit" mode="multiple" defaultValue={['Apple']} style={{ width: 300 }} options={options} onChange={got} />,
  ReactSelectSeveral: () => <Select aria-label="Fruit" isMulti defaultValue={[options[0]]} options={options} onChange={(all) => got(all.map(({ value }) => value))} />,
  AntSelect: () => <AntSelect aria-label="Fruit" style={{ width: 200 }} options={options} onChange={got} />,
  AntSearch: () => <AntSelect aria-label="Fruit" showSearch style={{ width: 200 }} options={options} onChange={got} />,
  RadixSelect: () => (
    <RadixSelect.Root onValueChange={got}>
      <RadixSelect.Trigger aria-label="Fruit"><RadixSelect.Value placeholder="Choose" /></RadixSelect.Trigger>
      <RadixSelect.Portal>
        <RadixSelect.Content style={{ background: 'white' }}>
          <RadixSelect.Viewport>
            {FRUITS.map((fruit) => <RadixSelect.Item key={fruit} value={fruit}><RadixSelect.ItemText>{fruit}</RadixSelect.ItemText></RadixSelect.Item>)}
          </RadixSelect.Viewport>
        </RadixSelect.Content>
      </RadixSelect.Portal>
    </RadixSelect.Root>
  ),
  MuiSlider: () => <Slider aria-label="Limit" defaultValue={10} step={5} onChange={(_, value) => got(value)} />,
  AntSlider: () => <AntSlider ariaLabelForHandle="Limit" defaultValue={10} step={5} onChange={got} />,
  RadixSlider: () => (
    <RadixSlider.Root defaultValue={[10]} step={5} onValueChange={([value]) => got(value)} style={{ position: 'relative', display: 'flex', height: 20 }}>
      <RadixSlider.Track style={{ flexGrow: 1 }} />
      <RadixSlider.Thumb aria-label="Limit" style={{ display: 'block', width: 20, height: 20, background: 'teal' }} />
    </RadixSlider.Root>
  ),
  MuiDate: () => (
    <LocalizationProvider dateAdapter={AdapterDayjs}>
      <DatePicker label="Start" onChange={(date) => got(date?.format('YYYY-MM-DD'))} />
    </LocalizationProvider>
  ),
  HeldDrag() {
    const sensor = useSensor(PointerSensor, { activationConstraint: { delay: 250, tolerance: 5 } });
    return <DndContext sensors={[sensor]} onDragEnd={({ over }) => got(over?.id)}><Card /></DndContext>;
  },
  Transition() {
    const [isOpen, setOpen] = useState(false);
    const [, start] = useTransition();
    return (
      <>
        <button onClick={() => start(() => setOpen(true))}>Go</button>
        {isOpen && <h1>Report{Array.from({ length: 150 }, (_, n) => <Slow key={n} />)}</h1>}
      </>
    );
  },
};

const Widget = WIDGETS[location.hash.slice(1)];
createRoot(document.querySelector('main')).render(<><Widget /><input aria-label="Note" /></>);
